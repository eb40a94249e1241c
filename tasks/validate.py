"""The stage that checks a snapshot against its policy."""

from hideflow import validation
from hideflow.policy.protection import Protection
from hideflow.sources.stored import read_encoded
from hideflow.tasks.stage import AIMS, stage
from hideflow.workspace import Ref, Workspace


@stage(ignore=AIMS)
def validate(workspace: Workspace, snapshot: Ref, protection: Protection) -> validation.Validation:
    """Check types, ids, domains and the policy's own checks."""
    return validation.validate(read_encoded(workspace.store.path(snapshot)), protection)
