"""The stage that ends a run: it publishes the candidate, or keeps it with the steward."""

import json
from pathlib import Path

from pydantic import BaseModel

from hideflow.ledger.intake import Intake
from hideflow.ledger.records import LEDGER_FILE, MAPPING_FILE
from hideflow.policy.file import Policy
from hideflow.report.manifest import manifest
from hideflow.report.record import Record
from hideflow.report.text import report_text, summary_lines
from hideflow.sharing.origin import ORIGIN_FILE, Origin
from hideflow.sharing.publication import (
    DRAFT_MANIFEST_FILE,
    DRAFT_STEM,
    RECORD_FILE,
    REPORT_FILE,
    stage_release,
)
from hideflow.sharing.result import RunResult, Status, figures
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Release, Workspace


class Candidate(BaseModel):
    mapping: Ref
    file: Ref
    ledger: Ref


def describe(status: Status, record: Record, folder: Path, **locations: object) -> RunResult:
    found = figures(record.result.model_dump()) if record.result else {}
    outline = {"status": status, "report": folder / REPORT_FILE, "rows": record.rows}
    words = {"reason": record.obstacle, "summary": summary_lines(record)}
    return RunResult.model_validate(outline | found | words | locations)


def describe_release(status: Status, release: Release, record: Record, suffix: str) -> RunResult:
    paths = {"release": release.data(suffix), "manifest": release.manifest}
    return describe(status, record, release.steward_folder, id=release.id, **paths)


def describe_unchanged(workspace: Workspace, policy: Policy, intake: Intake) -> RunResult:
    published = workspace.releases(policy.name).published()
    release = next(release for release in published if release.id == intake.previous)
    record = Record.model_validate_json((release.steward_folder / RECORD_FILE).read_bytes())
    return describe_release(
        "unchanged", release, record.model_copy(update={"intake": intake}), f".{policy.format}"
    )


@stage(cache=False)
def publish(
    workspace: Workspace, policy: Policy, record: Record, candidate: Candidate, origin: Origin
) -> RunResult:
    """Put the release on the disk. It appears, whole, once its entry is in the trail."""
    if record.obstacle or record.result is None or record.result.decisions[-1].verdict != "pass":
        raise ValueError("only a candidate that passed may be published")
    heading = f"{workspace.releases(policy.name).upcoming().id}: published"
    release = stage_release(
        workspace,
        policy.name,
        workspace.store.path(candidate.file),
        manifest(candidate.file.sha256, policy, record),
        _report_files(record, heading) | _candidate_files(workspace, candidate, origin),
    )
    return describe_release("published", release, record, candidate.file.suffix)


@stage(cache=False)
def keep_draft(
    workspace: Workspace,
    policy: Policy,
    record: Record,
    candidate: Candidate,
    origin: Origin,
    id: str,
) -> RunResult:
    """Keep all that `approve` needs, where only the steward looks."""
    data = f"{DRAFT_STEM}{candidate.file.suffix}"
    kept = _report_files(record, f"{id}: draft") | _candidate_files(workspace, candidate, origin)
    kept[data] = workspace.store.path(candidate.file)
    kept[DRAFT_MANIFEST_FILE] = json.dumps(manifest(candidate.file.sha256, policy, record)).encode()
    folder = workspace.releases(policy.name).keep("draft", kept)
    return describe("draft", record, folder, id=id, release=folder / data)


@stage(cache=False)
def withhold(workspace: Workspace, record: Record) -> RunResult:
    """Keep the report of a blocked run, where only the steward looks."""
    kept = _report_files(record, f"{record.name}: blocked")
    return describe("blocked", record, workspace.releases(record.name).keep("blocked", kept))


def _report_files(record: Record, heading: str) -> dict[str, Path | bytes]:
    return {
        RECORD_FILE: record.model_dump_json(indent=2).encode(),
        REPORT_FILE: report_text(record, heading).encode(),
    }


def _candidate_files(
    workspace: Workspace, candidate: Candidate, origin: Origin
) -> dict[str, Path | bytes]:
    return {
        MAPPING_FILE: workspace.store.path(candidate.mapping),
        LEDGER_FILE: workspace.store.path(candidate.ledger),
        ORIGIN_FILE: origin.model_dump_json().encode(),
    }
