"""The stage that ends a run: it publishes the candidate, or keeps it with the steward."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from hideflow.ledger.intake import Intake
from hideflow.policy.file import Policy
from hideflow.report.manifest import manifest
from hideflow.report.record import Record
from hideflow.report.text import report_text, summary_lines
from hideflow.tasks.history import LEDGER_FILE, MAPPING_FILE
from hideflow.tasks.stage import stage
from hideflow.workspace import Ref, Release, Workspace

RECORD_FILE = "report.json"
REPORT_FILE = "report.txt"
Status = Literal["published", "draft", "unchanged", "blocked"]


class Candidate(BaseModel):
    mapping: Ref
    file: Ref
    ledger: Ref


class RunResult(BaseModel):
    """What `run --json` prints."""

    status: Status
    id: str | None = None
    release: Path | None = None
    manifest: Path | None = None
    report: Path
    rows: int
    regime: str | None = None
    leakage: float | None = None
    leakage_bits: float | None = None
    lower_bound_bits: float | None = None
    unprotected_bits: float | None = None
    distortion: float | None = None
    reason: str | None = None
    summary: list[str]
    entry: int | None = None
    cached: list[str] = []


def describe(status: Status, record: Record, folder: Path, **locations: object) -> RunResult:
    figures: dict[str, object] = {}
    if (result := record.result) is not None:
        figures = result.guarantee.model_dump()
        figures |= {"regime": result.regime.name, "distortion": result.audit.cost.distortion}
    outline = {"status": status, "report": folder / REPORT_FILE, "rows": record.rows}
    words = {"reason": record.obstacle, "summary": summary_lines(record)}
    return RunResult.model_validate(outline | figures | words | locations)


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
    workspace: Workspace, policy: Policy, record: Record, candidate: Candidate, release: Release
) -> RunResult:
    """Put the release on the disk. It appears, whole, once its entry is in the trail."""
    if record.obstacle or record.result is None or record.result.decisions[-1].verdict != "pass":
        raise ValueError("only a candidate that passed may be published")
    file, suffix = workspace.store.path(candidate.file), candidate.file.suffix
    steward_files: dict[str, Path | bytes] = _report_files(record, f"{release.id}: published") | {
        MAPPING_FILE: workspace.store.path(candidate.mapping),
        LEDGER_FILE: workspace.store.path(candidate.ledger),
    }
    identity = {"name": release.data(suffix).name, "sha256": candidate.file.sha256}
    content = manifest(release.id, identity, policy, record, record.result)
    workspace.releases(policy.name).stage(release, file, content, steward_files)
    return describe_release("published", release, record, suffix)


@stage(cache=False)
def withhold(workspace: Workspace, record: Record, draft: Candidate | None) -> RunResult:
    """Keep the report of a blocked run, or a draft with its file, where only the steward looks."""
    name = record.name
    status: Status = "blocked" if draft is None else "draft"
    kept = _report_files(record, f"{name}: {status}")
    if draft is None:
        return describe(status, record, workspace.releases(name).keep(status, kept))
    file_name = f"draft{draft.file.suffix}"
    kept[file_name] = workspace.store.path(draft.file)
    folder = workspace.releases(name).keep(status, kept)
    return describe(status, record, folder, release=folder / file_name)


def _report_files(record: Record, heading: str) -> dict[str, Path | bytes]:
    return {
        RECORD_FILE: record.model_dump_json(indent=2).encode(),
        REPORT_FILE: report_text(record, heading).encode(),
    }
