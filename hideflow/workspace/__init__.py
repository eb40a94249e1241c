"""Everything that hideflow keeps between runs."""

from hideflow.workspace.folder import Workspace
from hideflow.workspace.releases import Release, Releases
from hideflow.workspace.store import Ref, Store

__all__ = ["Ref", "Release", "Releases", "Store", "Workspace"]
