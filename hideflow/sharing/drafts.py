"""Approving and rejecting drafts. Call both while holding `Trail.writing`."""

import json
from pathlib import Path

from hideflow.errors import BlockedError, InputError
from hideflow.policy.location import is_database
from hideflow.report.amend import as_published
from hideflow.sharing.origin import ORIGIN_FILE, Origin
from hideflow.sharing.publication import (
    DRAFT_MANIFEST_FILE,
    DRAFT_STEM,
    RECORD_FILE,
    REPORT_FILE,
    commit_release,
    stage_release,
)
from hideflow.sharing.result import RunResult, figures
from hideflow.sources.digests import UNORDERED, current_sha256
from hideflow.trail.chain import Trail, digest
from hideflow.trail.entry import Artifact, Entry, actor
from hideflow.trail.policy import stored_policy
from hideflow.trail.run import Run

AGAIN = "Make a new draft with `hideflow run POLICY --draft`."


def draft_id(name: str, number: int) -> str:
    """Unlike any release's id, which ends in a hyphen and digits."""
    return f"{name}-draft{number}"


def approve(trail: Trail, label: str, reason: str, by: str | None, waiver: str | None) -> RunResult:
    """Publish the very bytes that the draft's audit read."""
    draft = _undecided(trail, label)
    if cause := _staleness(trail, draft):
        raise BlockedError(f"{draft.release} is stale: {cause}. {AGAIN}")
    _check_audit(draft, waiver)
    own, by = _own_files(trail, draft), by or actor()
    files = {artifact.name: _path(trail, artifact) for artifact in own}
    data = files.pop(next(name for name in files if Path(name).stem == DRAFT_STEM))
    manifest = json.loads(files.pop(DRAFT_MANIFEST_FILE).read_bytes())

    words = f"{by} approved {draft.release}: {reason}"
    notes = [words, *[f"The inconclusive audit was waived: {waiver}"] * bool(waiver)]
    name, workspace = str(draft.name), trail.workspace
    id = workspace.releases(name).upcoming().id
    report = as_published(files[REPORT_FILE].read_bytes(), id, notes, waived=bool(waiver))
    release = stage_release(workspace, name, data, manifest, {**files, REPORT_FILE: report})

    # The entry carries the draft's lineage and versions, which are what `reproduce` needs.
    run = Run(trail, None)
    run.entry.name, run.entry.versions = name, draft.versions
    run.entry.artifacts = [artifact for artifact in draft.artifacts if artifact not in own]
    summary = [*notes, "", *draft.details["summary"]]
    approval = _decision(draft, by, reason) | {"waiver": waiver}
    run.entry.details = draft.details | {"summary": summary, "approval": approval}
    entry = commit_release(run, data.suffix, words)
    return RunResult(
        **figures(draft.details),
        status="published",
        id=release.id,
        release=release.data(data.suffix),
        manifest=release.manifest,
        report=release.steward_folder / REPORT_FILE,
        rows=draft.details["rows"],
        summary=summary,
        brief=[*notes, "", *draft.details.get("brief", draft.details["summary"])],
        entry=entry.number,
    )


def reject(trail: Trail, label: str, reason: str, by: str | None) -> Entry:
    """Delete the candidate. Its reports stay, as they show no person's row."""
    draft, by = _undecided(trail, label), by or actor()
    removed = []
    for artifact in _own_files(trail, draft):
        if artifact.name in (RECORD_FILE, REPORT_FILE) or trail.removal(artifact):
            continue
        removed.append(artifact)
        # An edited file must go too, as must the copy in the store.
        copies = [_path(trail, artifact), *trail.workspace.store.folder.glob(f"{artifact.sha256}*")]
        found = [trail.artifact(artifact.name, file) for file in copies if file.is_file()]
        removed += [a for a in found if (a.path, a.sha256) != (artifact.path, artifact.sha256)]
    return trail.append(
        Entry(
            kind="rejected",
            name=draft.name,
            release=draft.release,
            reason=f"{by} rejected {draft.release}: {reason}",
            removed=removed,
            details={"rejection": _decision(draft, by, reason)},
        )
    )


def decision_on(trail: Trail, draft: Entry) -> Entry | None:
    """The entry that approved or rejected this draft."""
    for entry in trail.mentioning(str(draft.release), after=draft.number):
        decision = entry.details.get("approval") or entry.details.get("rejection") or {}
        if decision.get("draft") == draft.release:
            return entry
    return None


def _decision(draft: Entry, by: str, reason: str) -> dict[str, str | None]:
    sha256 = draft.artifact("candidate").sha256
    return {"draft": draft.release, "by": by, "reason": reason, "sha256": sha256}


def _undecided(trail: Trail, label: str) -> Entry:
    draft = trail.find(label)
    if draft.kind != "draft" or draft.release is None:
        raise BlockedError(
            f"Entry {draft.number} ({draft.kind} {draft.release or draft.name or 'run'}) is not a "
            f"draft to decide on. {AGAIN}"
        )
    if decided := decision_on(trail, draft):
        outcome = "rejected" if decided.kind == "rejected" else f"approved as {decided.release}"
        raise BlockedError(
            f"{draft.release} was already {outcome}: see `hideflow show {decided.number}`. {AGAIN}"
        )
    return draft


def _staleness(trail: Trail, draft: Entry) -> str | None:
    for entry in (trail.entry(number) for number in trail.numbers() if number > draft.number):
        if entry.kind == "published":
            return f"its audit did not count {entry.release}, which was published since"
        if entry.kind == "erased":
            return f"it was made before the erasure of entry {entry.number}"
    for artifact in draft.artifacts:
        file = _path(trail, artifact)
        if artifact.path and not (file.is_file() and digest(file) == artifact.sha256):
            removal = trail.removal(artifact)
            return f"{file} {f'was {removal.kind}' if removal else 'was changed or deleted'}"
    source = Origin.read(trail.workspace, _path(trail, draft.artifact(ORIGIN_FILE))).source
    try:
        now = current_sha256(source, stored_policy(trail.workspace, draft).read)
    except InputError as error:
        if is_database(source):  # The draft may be sound, and the server down.
            raise InputError(
                f"The draft's source must be read again to approve it. {error}"
            ) from None
        return f"its source, {source}, is missing or unreadable"
    if now != draft.artifact(UNORDERED if is_database(source) else "source").sha256:
        return f"its source, {source}, has changed"
    return None


def _check_audit(draft: Entry, waiver: str | None) -> None:
    last = draft.details["decisions"][-1]
    if last["verdict"] == "pass":
        if waiver:
            raise InputError(f"The audit of {draft.release} passed, so leave out --waive.")
    elif last["verdict"] != "inconclusive":
        raise BlockedError(f"The audit of {draft.release} failed, and no waiver covers that.")
    elif not waiver:
        raise BlockedError(
            f"The audit of {draft.release} is inconclusive. {last['reason']} To publish it all "
            'the same, add --waive "why the risk is acceptable".'
        )


def _own_files(trail: Trail, draft: Entry) -> list[Artifact]:
    folder = _path(trail, draft.artifact(REPORT_FILE)).parent
    return [artifact for artifact in draft.artifacts if _path(trail, artifact).parent == folder]


def _path(trail: Trail, artifact: Artifact) -> Path:
    return trail.workspace.root / str(artifact.path)
