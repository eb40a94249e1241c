"""The stage that attacks a candidate file."""

from hideflow.attacks import audit as attacks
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
) -> attacks.Audit:
    """Read the file that would ship, and run every attacker on it."""
    loaded = load(workspace, inputs, protection)
    shipped = read_release(workspace.store.path(candidate.file))
    mapping = files.load_mapping(workspace, candidate.mapping)
    return attacks.audit(loaded.table, shipped, mapping, protection, loaded.noise, loaded.past)
