"""The stage that attacks a candidate file."""

from hideflow.attacks.results import Audit
from hideflow.mechanisms.registry import mechanism_for
from hideflow.mechanisms.review import review
from hideflow.policy.protection import Protection
from hideflow.sources.release import read_release
from hideflow.tasks import files
from hideflow.tasks.history import Inputs, load
from hideflow.tasks.publish import Candidate
from hideflow.tasks.stage import stage
from hideflow.workspace import Workspace


@stage(ignore={"source", "read"})
def audit(
    workspace: Workspace, inputs: Inputs, candidate: Candidate, protection: Protection
) -> Audit:
    """Read the file that would ship, and run every attacker on it."""
    job, plan = load(workspace, inputs, protection), files.load_arrays(workspace, candidate.mapping)
    shipped = read_release(workspace.store.path(candidate.file))
    return review(mechanism_for(protection, inputs.regime), job, shipped, plan)
