"""The stage that ends a run: it publishes the candidate, or keeps it with the steward."""

import json
from pathlib import Path

from pydantic import BaseModel

from hideflow.ledger.intake import Intake
from hideflow.ledger.records import LEDGER_FILE, MAPPING_FILE
from hideflow.policy.file import Policy
from hideflow.report.manifest import bin_ranges, manifest
from hideflow.report.page import Extras, run_page
from hideflow.report.record import Record
from hideflow.sharing.origin import ORIGIN_FILE, Origin
from hideflow.sharing.publication import (
    BINS_FILE,
    DRAFT_MANIFEST_FILE,
    DRAFT_STEM,
    RECORD_FILE,
    REPORT_FILE,
    stage_release,
)
from hideflow.sharing.result import RunResult, Status, figures
from hideflow.tasks.stage import stage
from hideflow.trail.entry import Entry
from hideflow.workspace import Ref, Release, Workspace


class Candidate(BaseModel):
    mapping: Ref
    lasting: Ref  # the part of it that is kept
    file: Ref
    ledger: Ref


class Account(BaseModel):
    """All that a run's report is made from."""

    policy: Policy
    record: Record
    entry: Entry
    extras: Extras = Extras()


def describe(status: Status, record: Record, folder: Path, **locations: object) -> RunResult:
    found = figures(record.result.model_dump()) if record.result else {}
    outline = {"status": status, "report": folder / REPORT_FILE, "rows": record.rows}
    words = {"reason": record.obstacle, "summary": record.summary(), "brief": record.brief()}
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
    workspace: Workspace, account: Account, candidate: Candidate, origin: Origin
) -> RunResult:
    """Put the release on the disk. It appears, whole, once its entry is in the trail."""
    policy, record = account.policy, account.record
    if record.obstacle or record.result is None or record.result.decisions[-1].verdict != "pass":
        raise ValueError("only a candidate that passed may be published")
    reports = _report_files(account, "published", workspace.releases(policy.name).upcoming().id)
    release = stage_release(
        workspace,
        policy.name,
        workspace.store.path(candidate.file),
        manifest(candidate.file.sha256, policy, record),
        reports | _candidate_files(workspace, account, candidate, origin),
    )
    return describe_release("published", release, record, candidate.file.suffix)


@stage(cache=False)
def keep_draft(
    workspace: Workspace, account: Account, candidate: Candidate, origin: Origin, id: str
) -> RunResult:
    """Keep all that `approve` needs, where only the steward looks."""
    policy, record = account.policy, account.record
    data = f"{DRAFT_STEM}{candidate.file.suffix}"
    kept = _report_files(account, "draft", id)
    kept |= _candidate_files(workspace, account, candidate, origin)
    kept[data] = workspace.store.path(candidate.file)
    kept[DRAFT_MANIFEST_FILE] = json.dumps(manifest(candidate.file.sha256, policy, record)).encode()
    folder = workspace.releases(policy.name).keep("draft", kept)
    return describe("draft", record, folder, id=id, release=folder / data)


@stage(cache=False)
def withhold(workspace: Workspace, account: Account) -> RunResult:
    """Keep the report of a blocked run, where only the steward looks."""
    record = account.record
    kept = _report_files(account, "blocked", record.name)
    return describe("blocked", record, workspace.releases(record.name).keep("blocked", kept))


def _report_files(account: Account, status: Status, id: str) -> dict[str, Path | bytes]:
    page = run_page(status, id, account.record, account.policy, account.entry, account.extras)
    return {
        RECORD_FILE: account.record.model_dump_json(indent=2).encode(),
        REPORT_FILE: page.encode(),
    }


def _candidate_files(
    workspace: Workspace, account: Account, candidate: Candidate, origin: Origin
) -> dict[str, Path | bytes]:
    ranges = bin_ranges(account.policy, account.record, account.extras.figures)
    return {
        MAPPING_FILE: workspace.store.path(candidate.lasting),
        LEDGER_FILE: workspace.store.path(candidate.ledger),
        BINS_FILE: json.dumps(ranges).encode(),
        ORIGIN_FILE: origin.model_dump_json().encode(),
    }
