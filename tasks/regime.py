"""The stage that chooses the knowledge regime."""

from pydantic import BaseModel

from hideflow.mechanisms import regime
from hideflow.mechanisms.regime import Regime
from hideflow.policy.protection import Protection
from hideflow.tasks import files
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


class Chosen(BaseModel):
    regime: Regime | None


@stage(cache=False)
def choose_regime(workspace: Workspace, snapshot: Ref, protection: Protection) -> Chosen:
    """Choose the problem to solve from what the steward knows."""
    return Chosen(regime=regime.choose_regime(protection, files.load_table(workspace, snapshot)))
