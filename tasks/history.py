"""The stage that compares a run with what was published before."""

from pydantic import BaseModel

from hideflow.history import second_draw
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.report.record import Origin
from hideflow.tasks import files
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


class History(BaseModel):
    obstacle: str | None


@stage(cache=False)
def check_history(
    workspace: Workspace, snapshot: Ref, protection: Protection, origin: Origin
) -> History:
    """Find records that an earlier release already drew."""
    noise = Noise(files.load_encoded(workspace, snapshot, protection), workspace.noise_key())
    return History(obstacle=second_draw(workspace, origin, noise))
