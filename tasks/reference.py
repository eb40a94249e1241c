"""The stage that reads a policy's reference sample into a stored snapshot."""

from pathlib import Path

from hideflow.erasure.tombstones import barred_from
from hideflow.policy.file import Policy
from hideflow.policy.location import is_database
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted
from hideflow.sources.reference import about_the_reference, load_reference, wanted_of_reference
from hideflow.tasks import files
from hideflow.tasks.ingest import files_of, require_same, save_snapshot, without_barred
from hideflow.tasks.stage import stage
from hideflow.trail.run import Run
from hideflow.workspace import Ref, Workspace

ARTIFACT = "reference"


def with_snapshot(run: Run, policy: Policy) -> Policy:
    """The policy, with its sample read, stored and recorded."""
    if (reference := policy.reference) is None:
        return policy
    options, barred = reference.options(policy.read), barred_from(run.trail, policy)
    wanted = wanted_of_reference(policy)
    source = reference.source
    with about_the_reference():
        parts = files_of(source)
    read = stage(cache=not is_database(source))(ingest_reference)
    stored = read(run.workspace, source, parts, options, wanted, barred).value
    run.keep(ARTIFACT, stored, "policy")
    run.save()
    return with_stored(run.workspace, policy, stored)


def with_stored(workspace: Workspace, policy: Policy, stored: Ref) -> Policy:
    assert policy.reference is not None
    held = policy.reference.holding(
        files.load_table(workspace, stored), workspace.store.path(stored)
    )
    return policy.model_copy(update={"reference": held})


def ingest_reference(
    workspace: Workspace,
    source: Path,
    parts: list[Path],
    options: ReadOptions,
    wanted: Wanted,
    barred: dict[str, list[str]],
) -> Ref:
    """Read the reference sample, without the people who were erased."""
    with workspace.scratch() as folder:
        table = load_reference(source, options, wanted, folder)
    require_same(source, parts)
    named = {column: digests for column, digests in barred.items() if column in table.column_names}
    return save_snapshot(workspace, without_barred(workspace, table, named))
