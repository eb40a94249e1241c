"""The stage that attacks a candidate file."""

from hideflow.attacks import audit as attacks
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.sources.release import read_release
from hideflow.tasks import files
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


@stage(ignore={"name", "source", "read", "format", "budget", "mapping"})
def audit(
    workspace: Workspace, snapshot: Ref, mapping: Ref, candidate: Ref, protection: Protection
) -> attacks.Audit:
    """Read the file that would ship, and run every attacker on it."""
    table = files.load_encoded(workspace, snapshot, protection)
    shipped = read_release(workspace.store.path(candidate))
    noise = Noise(table, workspace.noise_key())
    return attacks.audit(table, shipped, files.load_mapping(workspace, mapping), protection, noise)
