"""The stage that chooses the knowledge regime."""

from hideflow.mechanisms import regime
from hideflow.policy.protection import Protection
from hideflow.tasks.stage import stage
from hideflow.workspace import Workspace


@stage(cache=False)
def choose_regime(workspace: Workspace, protection: Protection, rows: int) -> regime.Regime:
    """Choose the problem to solve from what the steward knows."""
    return regime.choose_regime(protection, rows)
