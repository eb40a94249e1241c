"""The recipient's data sheet. It is made from their manifest, so it can disclose no more."""

import hashlib
from collections.abc import Mapping
from typing import Any

from hideflow.report.markup import render
from hideflow.workspace.releases import SHEET_FILE


def with_sheet(
    manifest: Mapping[str, Any], ranges: Mapping[str, list[str]]
) -> tuple[dict[str, Any], bytes]:
    """The manifest with its sheet's digest, and the sheet. `ranges` names some columns' bins."""
    sheet = render("sheet.html", manifest=manifest, ranges=ranges).encode()
    listed = {"name": SHEET_FILE, "sha256": hashlib.sha256(sheet).hexdigest()}
    return {**manifest, "sheet": listed}, sheet
