"""Ending a run with its entry in the trail."""

import json

from hideflow.report.record import Record
from hideflow.sharing.publication import commit_release, keep_steward_files
from hideflow.sharing.result import RunResult
from hideflow.trail.entry import Entry
from hideflow.trail.policy import without_limits
from hideflow.trail.run import Run


def record_end(run: Run, result: RunResult, record: Record | None) -> Entry:
    """Every file that the run left becomes an artifact. An unchanged run has no new record."""
    details = {"rows": result.rows, "summary": [f"Nothing new to release since {result.id}."]}
    if record is not None:
        details |= {"summary": result.summary, "validation": record.validation.model_dump()}
        details |= {"intake": record.intake.model_dump()}
        details |= {"brief": result.brief} if result.status == "draft" else {}  # for `approve`
        details |= record.result.model_dump(mode="json") if record.result else {}
    run.entry.details |= json.loads(without_limits(json.dumps(details)))
    if result.status == "published" and result.release:
        return commit_release(run, result.release.suffix)
    if record is not None:
        keep_steward_files(run, result.report.parent, "candidate" if record.result else "snapshot")
    return run.end(result.status, result.reason and without_limits(result.reason), result.id)
