"""The stage that estimates P(S|X)."""

from hideflow.estimate import conditional
from hideflow.policy.protection import Protection
from hideflow.table.encoded import encode
from hideflow.tasks import files
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


@stage(ignore={"name", "source", "read", "format", "budget", "mapping"})
def estimate(workspace: Workspace, snapshot: Ref, protection: Protection) -> Ref:
    """Cross-fit a model of the private columns."""
    table = encode(files.load_table(workspace, snapshot), protection)
    return files.save_arrays(workspace, vars(conditional.estimate(table)))
