"""The release flow: a policy goes in, and an audited release or a reason comes out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from prefect import flow

from hideflow.errors import BlockedError
from hideflow.flows.cluster import chosen_cluster
from hideflow.gate import Attempt, Decision, seek
from hideflow.guarantee import Guarantee
from hideflow.ledger.terms import with_edges
from hideflow.measured import as_audited
from hideflow.policy.budget import Aim
from hideflow.policy.file import Policy, load_policy
from hideflow.report.record import Record, Result
from hideflow.sharing.drafts import draft_id
from hideflow.sharing.origin import Origin
from hideflow.sharing.result import RunResult
from hideflow.sharing.whereabouts import remember
from hideflow.tasks.announce import announce
from hideflow.tasks.audit import audit
from hideflow.tasks.estimate import estimate
from hideflow.tasks.history import Inputs, earlier_releases, reconcile
from hideflow.tasks.illustrate import illustrate, without_reason
from hideflow.tasks.ingest import accept_rows, ingest
from hideflow.tasks.publish import (
    Account,
    Candidate,
    describe_unchanged,
    keep_draft,
    publish,
    withhold,
)
from hideflow.tasks.record import record_end
from hideflow.tasks.reference import ARTIFACT, with_snapshot
from hideflow.tasks.regime import choose_regime
from hideflow.tasks.release import release
from hideflow.tasks.solve import solve
from hideflow.tasks.stage import discreet, tracking_cache_hits
from hideflow.tasks.validate import validate
from hideflow.trail.policy import record_policy
from hideflow.trail.run import Run, recording
from hideflow.trail.upkeep import prune
from hideflow.workspace import Ref, Workspace


@flow(name="hideflow-release", persist_result=False)
@discreet
def release_flow(policy_file: Path, workspace_folder: Path, draft: bool = False) -> RunResult:
    """Prefect stores a flow's parameters, so these are paths: a policy can quote cells."""
    with recording(Workspace(workspace_folder), announce) as run, tracking_cache_hits() as cached:
        policy = load_policy(policy_file)
        with chosen_cluster(run.workspace):
            result, record = _run(run, policy, policy_file, draft)
        if result.status != "blocked":
            remember(policy_file, policy.name, run.workspace.root)
        entry = record_end(run, result, record)
        with suppress(OSError):  # The run is done, and the next one prunes what this could not.
            prune(run.trail)
    return result.model_copy(update={"cached": cached, "entry": entry.number})


@discreet
def _run(run: Run, policy: Policy, file: Path, draft: bool) -> tuple[RunResult, Record | None]:
    workspace = run.workspace
    record_policy(run, policy)
    run.save()
    ingested = ingest(workspace, policy).value
    run.note("source", ingested.source_sha256)
    run.keep("snapshot", ingested.snapshot, "source", "policy")
    run.save()

    policy = with_snapshot(run, policy)
    validation = validate(workspace, ingested.snapshot, policy).value
    record = Record(
        created=datetime.now(UTC),
        name=policy.name,
        budget=policy.budget,
        source_sha256=ingested.source_sha256,
        notes=ingested.notes,
        validation=validation,
        rows=ingested.rows,
    )
    account = Account(policy=policy, record=record, entry=run.entry)
    if not validation.success:
        record.obstacle = validation.message
        return withhold(workspace, account).value, record
    accept_rows(run, policy, ingested)

    earlier = earlier_releases(workspace, policy)
    for known in earlier:
        run.keep(f"ledger of {known.release}", known.ledger)
        run.keep(f"mapping of {known.release}", known.mapping)
    regime = choose_regime(workspace, ingested.snapshot, policy).value.regime
    compared = reconcile(
        workspace, ingested.snapshot, policy, ingested.source_sha256, regime, earlier
    ).value
    compared.intake.barred = ingested.barred
    record.intake, record.obstacle, record.rows = compared.intake, compared.obstacle, compared.rows
    if record.obstacle:
        return withhold(workspace, account).value, record
    if compared.intake.changes_nothing:
        return describe_unchanged(workspace, policy, compared.intake), None

    try:
        built = build(workspace, compared.inputs, policy, run.note)
    except BlockedError as error:
        record.obstacle = str(error)
        return withhold(workspace, account).value, record
    last, decisions = built.last, built.decisions
    candidate, guarantee = last.candidate
    account.extras = illustrate(
        workspace, compared.inputs, built.estimate, candidate.file, policy, last.audit.exposed
    )
    record.result = Result(
        regime=regime, guarantee=guarantee, audit=last.audit, decisions=decisions
    )
    verdict, drafting = decisions[-1].verdict, draft or policy.approval
    if verdict == "fail" or (verdict != "pass" and not drafting):
        record.obstacle = decisions[-1].reason + compared.intake.way_on()
        return withhold(workspace, account).value, record
    origin = Origin.of(workspace, file, policy.source)
    if drafting:
        id = draft_id(policy.name, run.entry.number)
        return keep_draft(workspace, account, candidate, origin, id).value, record
    return publish(workspace, account, candidate, origin).value, record


@dataclass(frozen=True)
class Built:
    estimate: Ref
    last: Attempt[tuple[Candidate, Guarantee]]
    decisions: list[Decision]


def build(workspace: Workspace, inputs: Inputs, policy: Policy, note: Callable[..., None]) -> Built:
    """From the rows to an audited candidate. `note` gets each file's name, digest and parents."""
    policy = with_edges(policy, inputs.terms.edges)
    estimated = estimate(workspace, inputs.table, policy, without_reason(inputs.regime)).value
    note("estimate", estimated.sha256, "snapshot", "policy", *[ARTIFACT] * bool(policy.reference))
    ledgers = [f"ledger of {known.release}" for known in inputs.earlier]

    def attempt(aim: Aim) -> Attempt[tuple[Candidate, Guarantee]]:
        solved = solve(workspace, inputs, estimated, policy, aim).value
        candidate = release(workspace, inputs, solved, policy).value
        audited = audit(workspace, inputs, candidate, policy).value
        note("mapping", solved.mapping.sha256, "estimate", "policy", *ledgers)
        note("candidate", candidate.file.sha256, "snapshot", "mapping", *ledgers)
        guarantee = as_audited(solved.guarantee, audited)
        return Attempt((candidate, guarantee), solved.projected, audited)

    return Built(estimated, *seek(attempt, policy.budget))
