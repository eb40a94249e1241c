"""The stage that checks a snapshot against its policy."""

from hideflow.policy.protection import Protection
from hideflow.tasks.stage import AIMS, stage
from hideflow.tasks.validator import validate_snapshot
from hideflow.validation import Validation
from hideflow.workspace import Ref, Workspace


@stage(ignore=AIMS)
def validate(workspace: Workspace, snapshot: Ref, protection: Protection) -> Validation:
    """Check types, ids, domains and the policy's own checks."""
    return validate_snapshot(workspace.store.path(snapshot), protection)
