"""What a run would load on its way, loaded while it waits for its server anyway."""

from importlib import import_module

from hideflow.compiled import kernel
from hideflow.report.markup import load_templates
from hideflow.tasks.validator import load_lightly
from hideflow.trail.versions import versions


def warm_up() -> None:
    load_lightly()
    import_module("fastapi.encoders")  # Prefect writes a flow's parameters with it
    _first_kernel()
    load_templates()
    versions()


@kernel
def _first_kernel() -> None:
    """Numba sets itself up for whichever kernel is called first."""
