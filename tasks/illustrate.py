"""The stages that make the report's extras. The release does not depend on them."""

from pydantic import BaseModel

from hideflow.attacks.results import Exposed
from hideflow.curve import Curve
from hideflow.errors import HideflowError
from hideflow.ledger.terms import with_edges
from hideflow.mechanisms.regime import Regime
from hideflow.mechanisms.registry import mechanism_for
from hideflow.policy.file import Policy
from hideflow.policy.protection import Protection
from hideflow.progress import progress
from hideflow.report.page import Extras
from hideflow.table.job import Job
from hideflow.table.shipping import align
from hideflow.tasks import files
from hideflow.tasks.held import forget
from hideflow.tasks.history import Inputs, load
from hideflow.tasks.stage import AIMS, stage
from hideflow.utility.figures import Figures, measure_figures
from hideflow.workspace import Ref, Workspace


class Traced(BaseModel):
    curve: Curve | None


def without_reason(regime: Regime | None) -> Regime | None:
    """For a cache key: the reason can quote the budget."""
    return regime and regime.model_copy(update={"reason": ""})


def illustrate(
    workspace: Workspace,
    inputs: Inputs,
    estimate: Ref,
    file: Ref,
    policy: Policy,
    exposed: list[Exposed],
) -> Extras:
    """What fails is left out, and the report says why."""
    extras, policy = Extras(), with_edges(policy, inputs.terms.edges)
    regime = without_reason(inputs.regime)
    try:
        extras.figures = figures(workspace, inputs, file, policy, exposed).value
    except HideflowError as error:
        extras.gaps.append(f"The figures by column and by group are left out. {error}")
    forget(workspace, "job", "past", "noise", "file")
    try:
        extras.curve = curve(workspace, inputs.table, estimate, policy, regime).value.curve
    except HideflowError as error:
        extras.gaps.append(f"The trade-off curve is left out. {error}")
    forget(workspace, "cells")
    for gap in extras.gaps:
        progress.warning(gap)
    return extras


@stage(ignore=AIMS - {"mapping", "isolation"})
def curve(
    workspace: Workspace, table: Ref, estimate: Ref, protection: Protection, regime: Regime | None
) -> Traced:
    """Trace the trade-off for a first release of these rows, whatever the budget."""
    job = Job.first(files.load_cells(workspace, table, regime), protection, workspace.noise_key())
    estimated = files.load_arrays(workspace, estimate)
    return Traced(curve=mechanism_for(protection, regime).curve(job, estimated, quick=True))


@stage(cache=False)  # its result holds labels, which no cache may
def figures(
    workspace: Workspace, inputs: Inputs, file: Ref, policy: Policy, exposed: list[Exposed]
) -> Figures:
    """Compare the file with the original, as an analyst would."""
    job = load(workspace, inputs, policy)
    shown = align(job, files.load_shipped(workspace, file, policy, inputs.regime))
    return measure_figures(job, shown, exposed)
