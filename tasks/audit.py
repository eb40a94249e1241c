"""The stage that attacks a candidate file."""

from hideflow.attacks.results import Audit
from hideflow.mechanisms.registry import mechanism_for
from hideflow.mechanisms.review import review
from hideflow.policy.file import Policy
from hideflow.tasks import files
from hideflow.tasks.history import Inputs, load
from hideflow.tasks.publish import Candidate
from hideflow.tasks.stage import stage
from hideflow.workspace import Workspace


@stage(ignore={"source"})
def audit(workspace: Workspace, inputs: Inputs, candidate: Candidate, policy: Policy) -> Audit:
    """Read the file that would ship, and run every attacker on it."""
    job, plan = load(workspace, inputs, policy), files.load_arrays(workspace, candidate.mapping)
    shipped = files.load_shipped(workspace, candidate.file, policy, inputs.regime)
    return review(mechanism_for(policy, inputs.regime), job, shipped, plan)
