"""The stage that finds the mapping."""

from pydantic import BaseModel

from hideflow.estimate.conditional import Estimate
from hideflow.mechanisms.guarantee import Guarantee
from hideflow.mechanisms.mapping import plan
from hideflow.policy.protection import Budget, Protection
from hideflow.tasks import files
from hideflow.tasks.history import Inputs, load
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


class Solved(BaseModel):
    mapping: Ref
    guarantee: Guarantee
    projected: float


@stage(ignore={"source", "read"})
def solve(
    workspace: Workspace, inputs: Inputs, estimate: Ref, protection: Protection, aim: Budget
) -> Solved:
    """Find the best mapping within this attempt's budget."""
    loaded, estimated = load(workspace, inputs, protection), files.load_arrays(workspace, estimate)
    planned = plan(loaded.table, Estimate(**estimated), aim, protection.mapping, loaded.past.new)
    mapping = files.save_mapping(workspace, planned.mapping)
    return Solved(mapping=mapping, guarantee=planned.guarantee, projected=planned.projected)
