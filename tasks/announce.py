"""Showing a run's entry in Prefect."""

import re

from prefect.artifacts import create_markdown_artifact

from hideflow.progress import progress
from hideflow.trail.entry import Entry


def announce(entry: Entry) -> None:
    """The trail is the record, so a server that refuses the artifact does not fail the run."""
    name = entry.release or entry.name or "policy"
    body = "\n".join(entry.details.get("summary") or [entry.reason or ""])
    try:
        create_markdown_artifact(
            f"# {name}: {entry.kind}\n\nEntry {entry.number} of the trail.\n\n```\n{body}\n```\n",
            key=re.sub(r"[^a-z0-9]", "-", f"hideflow-{entry.name or 'policy'}".lower()),
        )
    except Exception as error:
        progress.info("Prefect did not take the run's summary (%s).", type(error).__name__)
