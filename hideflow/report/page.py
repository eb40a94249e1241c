"""The steward's report: one HTML file that loads nothing."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import pyarrow as pa
from pydantic import BaseModel

from hideflow.attacks.results import LEAST_PEOPLE, ODDS_FACTOR, Audit
from hideflow.curve import Curve, Point
from hideflow.gate import Decision
from hideflow.guarantee import Guarantee
from hideflow.mechanisms.regime import Regime
from hideflow.policy.budget import Budget
from hideflow.policy.protection import Protection
from hideflow.report.headline import most_exposed_secret, opening, traceability, was_rehearsed
from hideflow.report.markup import render
from hideflow.report.plot import inline_plot
from hideflow.report.record import Record
from hideflow.report.summary import leakage_line, refutation
from hideflow.table.job import Job
from hideflow.trail.entry import Entry
from hideflow.utility import MODEL_TITLE
from hideflow.utility.figures import Figures, measure_figures
from hideflow.validation import Validation


class Extras(BaseModel):
    """What the page shows beyond the run's record."""

    curve: Curve | None = None
    figures: Figures = Figures()
    gaps: list[str] = []  # what could not be made, and why


@dataclass(frozen=True)
class _Report:
    status: str
    title: str
    created: datetime
    rows: int
    protection: Protection
    extras: Extras
    audit: Audit | None = None
    decisions: list[Decision] = field(default_factory=list)
    guarantee: Guarantee | None = None
    regime: Regime | None = None
    obstacle: str | None = None
    notes: list[str] = field(default_factory=list)
    validation: Validation | None = None
    entry: Entry | None = None


def run_page(
    status: str, id: str, record: Record, protection: Protection, entry: Entry, extras: Extras
) -> str:
    report = _Report(
        status,
        id,
        record.created,
        record.rows,
        protection,
        extras,
        obstacle=record.obstacle,
        notes=[*record.intake.describe(), *record.notes],
        validation=record.validation,
        entry=entry,
        **dict(record.result or {}),
    )
    try:
        return _render(report)
    except Exception as error:  # Its message may quote a cell. Any fault of the rest recurs below.
        gap = f"The charts are left out, as drawing them failed ({type(error).__name__})."
        return _render(replace(report, extras=Extras(gaps=[gap])))


def audit_page(
    title: str,
    audit: Audit,
    decision: Decision | None,
    notes: list[str],
    job: Job,
    shown: pa.Table | None = None,
    budget: Budget | None = None,
) -> str:
    """For a release that any tool made. `shown` is in the source's order, or None if unmatched.

    `budget` is what the user stated; the job's own is a placeholder.
    """
    figures = Figures() if shown is None else measure_figures(job, shown, audit.exposed)
    report = _Report(
        decision.verdict if decision else "audited",
        title,
        datetime.now(UTC),
        job.cells.num_rows,
        job.protection.model_copy(update={"budget": budget or Budget()}),
        Extras(figures=figures),
        audit,
        [decision] if decision else [],
        notes=notes,
    )
    return _render(report)


def _render(report: _Report) -> str:
    audit, guarantee, curve = report.audit, report.guarantee, report.extras.curve
    file = "the withheld file" if report.status == "blocked" else "this release"
    passed = bool(report.decisions) and report.decisions[-1].verdict == "pass"
    return render(
        "report.html",
        **vars(report),
        **dict(report.extras),
        opening=audit and opening(audit, guarantee if passed else None, file),
        traceability=audit and traceability(audit),
        rehearsed=audit and was_rehearsed(audit),
        worst=audit and most_exposed_secret(audit),
        leakage=guarantee and guarantee.secrets and leakage_line(guarantee),
        refutation=guarantee and audit and refutation(guarantee, audit),
        plot=curve and inline_plot(curve, _mark(curve, report, file.capitalize())),
        approval=[],
        model_title=MODEL_TITLE,
        least_people=LEAST_PEOPLE,
        odds_factor=ODDS_FACTOR,
    )


def _mark(curve: Curve, report: _Report, label: str) -> Point | None:
    if (guarantee := report.guarantee) is None or report.audit is None:
        return None
    figures = {"leakage": guarantee.leakage} | {c.name: c.value for c in guarantee.claims}
    if (exposure := figures.get(curve.figure)) is None:
        return None
    expected = guarantee.distortion
    distortion = report.audit.cost.distortion if expected is None else expected
    return Point(distortion=distortion, exposure=exposure, label=label)
