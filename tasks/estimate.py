"""The stage that learns what a mechanism needs of the table, whatever the budget."""

from hideflow.mechanisms.regime import Regime
from hideflow.mechanisms.registry import mechanism_for
from hideflow.policy.protection import Protection
from hideflow.tasks import files
from hideflow.tasks.held import forget
from hideflow.tasks.stage import AIMS, stage
from hideflow.workspace import Ref, Workspace


@stage(ignore=AIMS)
def estimate(
    workspace: Workspace, snapshot: Ref, protection: Protection, regime: Regime | None
) -> Ref:
    """Estimate the distribution."""
    forget(workspace, "job")  # the mechanism encodes the table for itself
    cells = files.load_cells(workspace, snapshot, regime)
    arrays = mechanism_for(protection, regime).estimate(cells, protection)
    return files.save_arrays(workspace, arrays)
