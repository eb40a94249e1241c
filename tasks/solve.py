"""The stage that finds the mapping."""

from pydantic import BaseModel

from hideflow.estimate.conditional import Estimate
from hideflow.mechanisms.guarantee import Guarantee
from hideflow.mechanisms.mapping import plan
from hideflow.policy.protection import Budget, Protection
from hideflow.tasks import files
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


class Solved(BaseModel):
    mapping: Ref
    guarantee: Guarantee
    projected: float


@stage(ignore={"name", "source", "read", "format", "budget"})
def solve(
    workspace: Workspace, snapshot: Ref, estimate: Ref, protection: Protection, aim: Budget
) -> Solved:
    """Find the best mapping within this attempt's budget."""
    table = files.load_encoded(workspace, snapshot, protection)
    planned = plan(
        table, Estimate(**files.load_arrays(workspace, estimate)), aim, protection.mapping
    )
    mapping = files.save_mapping(workspace, planned.mapping)
    return Solved(mapping=mapping, guarantee=planned.guarantee, projected=planned.projected)
