"""The stage that draws a candidate file."""

from hideflow.mechanisms.draw import draw
from hideflow.mechanisms.noise import Noise
from hideflow.policy.file import Policy
from hideflow.sources.release import write_release
from hideflow.tasks import files
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Workspace


@stage(cache=False)
def release(workspace: Workspace, snapshot: Ref, mapping: Ref, policy: Policy) -> Ref:
    """Draw each record's released values with the secret key."""
    table = files.load_encoded(workspace, snapshot, policy)
    noise = Noise(table, workspace.noise_key())
    with workspace.scratch() as folder:
        file = folder / f"release.{policy.format}"
        write_release(draw(table, files.load_mapping(workspace, mapping), policy, noise), file)
        return workspace.store.put_file(file)
