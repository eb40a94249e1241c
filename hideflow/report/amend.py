"""The two changes that a finished page can undergo. Users' text is escaped, so cannot match."""

import html
import re
from collections.abc import Mapping

from hideflow.report.markup import clip, render

_TITLE = re.compile(r"<title>.*?</title>", re.DOTALL)
_DECISION = re.compile(r'<header id="decision".*?</header>', re.DOTALL)
_CELL = re.compile(r'<bdi data-column="([^"]*)">([^<]*)</bdi>')


def as_published(page: bytes, id: str, notes: list[str], *, waived: bool) -> bytes:
    """A draft's page under its release's id. The rest stays as the approver read it."""
    status = "waived" if waived else "approved"
    decision = render("decision.html", status=status, title=id, approval=notes)
    title = f"<title>{html.escape(id)}: published</title>"
    text = _TITLE.sub(lambda _: title, page.decode(), count=1)
    return _DECISION.sub(lambda _: decision, text, count=1).encode()


def without_values(page: bytes, values: Mapping[str, set[str]]) -> bytes:
    """`values` are by column."""

    def redacted(cell: re.Match[str]) -> str:
        column, shown = map(html.unescape, cell.groups())
        return "(erased)" if shown in map(clip, values.get(column, ())) else cell[0]

    return _CELL.sub(redacted, page.decode(errors="replace")).encode()
