"""The stage that finds the mapping."""

from pydantic import BaseModel

from hideflow.guarantee import Guarantee
from hideflow.mechanisms.registry import mechanism_for
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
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
    workspace: Workspace, inputs: Inputs, estimate: Ref, protection: Protection, aim: Aim
) -> Solved:
    """Find the best mapping within this attempt's budget."""
    job, estimated = load(workspace, inputs, protection), files.load_arrays(workspace, estimate)
    plan = mechanism_for(protection, inputs.regime).solve(job, estimated, aim)
    mapping = files.save_arrays(workspace, plan.arrays)
    return Solved(mapping=mapping, guarantee=plan.guarantee, projected=plan.projected)
