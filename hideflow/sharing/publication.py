"""From an audited candidate to a release, for a run and for an approval alike."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hideflow.errors import HideflowError
from hideflow.report.sheet import with_sheet
from hideflow.trail.entry import Entry
from hideflow.trail.run import Run
from hideflow.workspace import Release, Workspace
from hideflow.workspace.releases import Files

RECORD_FILE = "report.json"
REPORT_FILE = "report.html"
BINS_FILE = "bins.json"  # the ranges that a data sheet may show, by column
DRAFT_STEM = "draft"  # of a draft's data file
DRAFT_MANIFEST_FILE = "draft-manifest.json"


def stage_release(
    workspace: Workspace, name: str, data: Path, manifest: Mapping[str, Any], steward_files: Files
) -> Release:
    """Number the release and put it on the disk. It appears, whole, with `commit_release`."""
    releases = workspace.releases(name)
    release = releases.upcoming()
    file = {"name": release.data(data.suffix).name, **manifest["file"]}
    content = {"format": manifest["format"], "id": release.id, **manifest, "file": file}
    bins = steward_files[BINS_FILE]
    ranges = json.loads(bins.read_bytes() if isinstance(bins, Path) else bins)
    content, sheet = with_sheet(content, ranges)
    releases.stage(release, data, json.dumps(content).encode(), steward_files, sheet)
    return release


def keep_steward_files(run: Run, folder: Path, parent: str) -> None:
    for file in sorted(folder.iterdir()):
        if file.is_file():
            run.keep(file.name, file, "mapping" if file.stem == "mapping" else parent)


def commit_release(run: Run, suffix: str, reason: str | None = None) -> Entry:
    """Append the entry that publishes the staged release."""
    release = run.workspace.releases(str(run.entry.name)).upcoming()
    keep_steward_files(run, release.steward_folder, "candidate")
    data, manifest = release.data(suffix), release.manifest
    run.keep("release", release.staged / data.name, "candidate", at=data)
    run.keep("sheet", release.staged / release.sheet.name, "release", at=release.sheet)
    run.keep("manifest", release.staged / manifest.name, "release", at=manifest)
    if run.entry.artifact("release").sha256 == run.entry.artifact("candidate").sha256:
        entry = run.end("published", reason, release.id)
        if run.trail.numbers()[-1] == entry.number:
            return entry
    raise HideflowError(f"{release.id} was damaged on the disk, and abandoned. Run again.")
