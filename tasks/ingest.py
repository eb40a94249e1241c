"""The stage that reads the source into a stored snapshot."""

from pydantic import BaseModel

from hideflow.policy.file import Policy
from hideflow.sources import snapshot
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace
from hideflow.workspace.store import SNAPSHOT_SUFFIX, file_sha256


class Ingested(BaseModel):
    snapshot: Ref
    rows: int
    source_sha256: str


@stage(ignore={"name", "format", "budget", "mapping", "columns"})
def ingest(workspace: Workspace, policy: Policy) -> Ingested:
    """Read the columns that the policy uses."""
    with workspace.scratch() as folder:
        file = folder / f"source{SNAPSHOT_SUFFIX}"
        rows = snapshot.ingest(policy.source, policy.read, policy, file)
        stored = workspace.store.put_file(file)
    return Ingested(snapshot=stored, rows=rows, source_sha256=file_sha256(policy.source))
