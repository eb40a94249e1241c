"""Ending a run with its entry in the trail."""

import json

from hideflow.errors import HideflowError
from hideflow.report.record import Record
from hideflow.tasks.publish import RunResult
from hideflow.trail.entry import Entry
from hideflow.trail.policy import without_limits
from hideflow.trail.run import Run


def record_end(run: Run, result: RunResult, record: Record | None) -> Entry:
    """Every file that the run left becomes an artifact. An unchanged run has no new record."""
    details = {"rows": result.rows, "summary": [f"Nothing new to release since {result.id}."]}
    if record is not None:
        details |= {"summary": result.summary, "validation": record.validation.model_dump()}
        details |= {"intake": record.intake.model_dump()}
        details |= record.result.model_dump(mode="json") if record.result else {}
        parent = "candidate" if record.result else "snapshot"
        for file in sorted(result.report.parent.iterdir()):
            if file.is_file():
                run.keep(file.name, file, "mapping" if file.stem == "mapping" else parent)
    if result.status == "published" and result.release and result.manifest:
        staged = run.workspace.releases(str(run.entry.name)).upcoming().staged
        run.keep("release", staged / result.release.name, "candidate", at=result.release)
        run.keep("manifest", staged / result.manifest.name, "release", at=result.manifest)
    run.entry.details |= json.loads(without_limits(json.dumps(details)))
    entry = run.end(result.status, result.reason and without_limits(result.reason), result.id)
    if result.status == "published" and run.trail.numbers()[-1] != entry.number:
        raise HideflowError(f"{result.id} was damaged on the disk, and abandoned. Run again.")
    return entry
