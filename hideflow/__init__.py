"""Share a table without letting its recipients infer the private columns."""

from importlib import import_module
from typing import TYPE_CHECKING

from hideflow.errors import BlockedError, HideflowError, InputError
from hideflow.garbage import without_collection

if TYPE_CHECKING:
    from hideflow.blind.matrices import solve_marginal, solve_prior_free
    from hideflow.foreign.frames import audit_release
    from hideflow.frames import protect
    from hideflow.funnel.matrices import solve_funnel
    from hideflow.solve.matrices import hamming, solve_joint

__all__ = [
    "BlockedError",
    "HideflowError",
    "InputError",
    "audit_release",
    "hamming",
    "protect",
    "solve_funnel",
    "solve_joint",
    "solve_marginal",
    "solve_prior_free",
]

# Loaded on first use, so that the command line starts at once.
_HOMES = {
    "audit_release": "hideflow.foreign.frames",
    "protect": "hideflow.frames",
    "hamming": "hideflow.solve.matrices",
    "solve_funnel": "hideflow.funnel.matrices",
    "solve_joint": "hideflow.solve.matrices",
    "solve_marginal": "hideflow.blind.matrices",
    "solve_prior_free": "hideflow.blind.matrices",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hideflow' has no attribute {name!r}")
    with without_collection():
        return getattr(import_module(_HOMES[name]), name)
