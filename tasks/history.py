"""The stage that compares a snapshot with what was published before."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from hideflow.ledger.drift import find_drift
from hideflow.ledger.growth import grown_edges
from hideflow.ledger.intake import Intake
from hideflow.ledger.overlap import bears_on
from hideflow.ledger.reconcile import Reconciliation
from hideflow.ledger.records import LEDGER_FILE, MAPPING_FILE, Ledger, read_ledger
from hideflow.ledger.terms import Terms, terms_for, with_edges
from hideflow.mechanisms.regime import Regime
from hideflow.policy.file import Policy
from hideflow.policy.protection import Protection
from hideflow.sources.coded import plain
from hideflow.table.groups import with_carried_regrouped
from hideflow.table.job import Job
from hideflow.table.noise import Noise
from hideflow.table.past import Past
from hideflow.tasks import files
from hideflow.tasks.held import forget, held
from hideflow.tasks.stage import stage
from hideflow.trail.entry import Entry
from hideflow.workspace import Ref, Workspace


class Earlier(BaseModel):
    release: str
    ledger: Path
    mapping: Path

    def read(self) -> Ledger:
        return read_ledger(self.release, self.ledger, self.mapping)


class Inputs(BaseModel):
    """The rows to release, and the history that they are released into."""

    table: Ref
    regime: Regime | None
    terms: Terms
    earlier: list[Earlier]


class Compared(BaseModel):
    inputs: Inputs
    rows: int
    intake: Intake
    obstacle: str | None


def earlier_releases(workspace: Workspace, policy: Policy) -> list[Earlier]:
    found = [
        Earlier(
            release=r.id,
            ledger=r.steward_folder / LEDGER_FILE,
            mapping=r.steward_folder / MAPPING_FILE,
        )
        for r in workspace.published()
    ]
    return [earlier for earlier in found if bears_on(earlier.read(), policy)]


def earlier_in(workspace: Workspace, entry: Entry) -> list[Earlier]:
    """Those that a recorded run took into account."""
    paths = {artifact.name: workspace.root / str(artifact.path) for artifact in entry.artifacts}
    releases = [name.removeprefix("ledger of ") for name in paths if name.startswith("ledger of ")]
    return [
        Earlier(release=id, ledger=paths[f"ledger of {id}"], mapping=paths[f"mapping of {id}"])
        for id in releases
    ]


@stage(cache=False)
def reconcile(
    workspace: Workspace,
    snapshot: Ref,
    policy: Policy,
    source_sha256: str,
    regime: Regime | None,
    earlier: list[Earlier],
) -> Compared:
    """Find which records keep their draw, which are new, and which must wait."""
    terms = terms_for(policy, source_sha256, regime)
    inputs = Inputs(table=snapshot, regime=regime, terms=terms, earlier=earlier)
    comparison = _compare(workspace, inputs, policy)
    included, intake, obstacle = comparison.included(), comparison.intake(), comparison.obstacle()
    goes_on = not obstacle and not intake.changes_nothing
    last = comparison.last
    if goes_on and included.all():
        _past(workspace, inputs, policy, comparison)
    elif goes_on:
        cells = files.load_encoded(workspace, snapshot)
        inputs.table = files.save_table(workspace, cells.filter(included))
    del comparison
    if goes_on and last is not None and not policy.has_baskets:
        terms.edges = last.terms.edges
        terms.unprotected_share = last.terms.unprotected_share
        terms.redrawn = last.terms.redrawn + intake.redrawn
        loaded = load(workspace, inputs, with_edges(policy, terms.edges))
        intake.drift = find_drift(loaded.table, loaded.past.new)
        terms.edges = terms.edges | {
            column.name: grown_edges(column, loaded.past.new).tolist()
            for column in loaded.table.public
            if column.name in terms.edges and policy.rule(column.name).may_grow
        }
    return Compared(inputs=inputs, rows=included.sum(), intake=intake, obstacle=obstacle)


def load(workspace: Workspace, inputs: Inputs, protection: Protection) -> Job:
    def make() -> Job:
        cells = files.load_cells(workspace, inputs.table, inputs.regime)
        noise, past = _noise(workspace, inputs, protection), _past(workspace, inputs, protection)
        return with_carried_regrouped(Job(cells, protection, noise, past))

    return held(workspace, "job", [_key(inputs, protection), protection.columns], make)


def _past(
    workspace: Workspace,
    inputs: Inputs,
    protection: Protection,
    comparison: Reconciliation | None = None,
) -> Past:
    def make() -> Past:
        past = (comparison or _compare(workspace, inputs, protection)).past()
        if past.carried is None or files.takes_encoded(inputs.regime):
            return past
        return replace(past, carried=plain(past.carried))

    return held(workspace, "past", _key(inputs, protection), make)


def _noise(workspace: Workspace, inputs: Inputs, protection: Protection) -> Noise:
    def make() -> Noise:
        return Noise(files.load_encoded(workspace, inputs.table), protection, workspace.noise_key())

    return held(workspace, "noise", _key(inputs, protection), make)


def _compare(workspace: Workspace, inputs: Inputs, protection: Protection) -> Reconciliation:
    forget(workspace, "job", "past")
    cells, ledgers = files.load_encoded(workspace, inputs.table), [e.read() for e in inputs.earlier]
    noise = _noise(workspace, inputs, protection)
    return Reconciliation(cells, protection, inputs.terms, ledgers, noise)


def _key(inputs: Inputs, protection: Protection) -> object:
    """Bins are fixed in the middle of a run, and neither the noise nor the past depends on them."""
    settings = protection.model_dump(exclude={"columns"})
    return [inputs.table, inputs.regime, inputs.earlier, inputs.terms.lineage, settings]
