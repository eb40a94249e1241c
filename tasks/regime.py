"""The stage that chooses the knowledge regime."""

from pydantic import BaseModel

from hideflow.mechanisms import regime
from hideflow.mechanisms.regime import Regime
from hideflow.policy.protection import Protection
from hideflow.table.limits import check_rows
from hideflow.tasks import files
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


class Chosen(BaseModel):
    regime: Regime | None


@stage(cache=False)
def choose_regime(workspace: Workspace, snapshot: Ref, protection: Protection) -> Chosen:
    """Choose the problem to solve from what the steward knows."""
    cells = files.load_encoded(workspace, snapshot)
    if not protection.has_baskets:
        check_rows(protection, cells)
    return Chosen(regime=regime.choose_regime(protection, cells))
