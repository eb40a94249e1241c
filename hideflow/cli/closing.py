"""What `run` and `approve` print at the end."""

import shlex
import shutil
import textwrap
from pathlib import Path

from hideflow.errors import BlockedError
from hideflow.sharing.result import RunResult

WIDTH = 100
HEADINGS = {
    "published": "Published {id}: {rows:,} rows.",
    "unchanged": "Nothing new to release, so {id} stands. The figures are its own.",
    "draft": "Drafted {id}: {rows:,} rows. Nothing was published. Do not share a draft.",
    "blocked": "Blocked. Nothing was published.",
}
INCONCLUSIVE = "The audit is inconclusive. Publishing needs a waiver, and the manifest will say so."


def close(
    result: RunResult, workspace: Path | None, *, as_json: bool, policy_file: Path | None = None
) -> int:
    where = f" --workspace {shlex.quote(str(workspace))}" if workspace else ""
    result.next = [f"hideflow {command}{where}" for command in _next(result, policy_file)]
    if as_json:
        print(result.model_dump_json())
    else:
        print("", HEADINGS[result.status].format(id=result.id, rows=result.rows), "", sep="\n")
        print_wrapped([*result.brief, ""])
        paths = {
            "Draft" if result.status == "draft" else "Release": result.release,
            "Report": result.report,
        }
        for name, path in paths.items():
            if path is not None:
                print(f"{name:<9}{nearby(path)}")
        if result.next:
            waiving = result.audit == "inconclusive" and result.status != "published"
            print("", *[INCONCLUSIVE] * waiving, "Next:", sep="\n")
            print(*(f"  {command}" for command in result.next), sep="\n")
    return BlockedError.exit_code if result.status == "blocked" else 0


def print_wrapped(lines: list[str]) -> None:
    print(*map(wrapped, lines), sep="\n")


def wrapped(line: str) -> str:
    width = min(shutil.get_terminal_size((WIDTH, 0)).columns, WIDTH)
    return textwrap.fill(line, width, subsequent_indent="    ", break_on_hyphens=False)


def nearby(path: Path) -> Path:
    return path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path


def _next(result: RunResult, policy_file: Path | None) -> list[str]:
    waiver = " --waive TEXT" * (result.audit == "inconclusive")
    if result.status == "draft":
        return [f"approve {result.id} --reason TEXT{waiver}", f"reject {result.id} --reason TEXT"]
    if result.status == "blocked" and waiver:
        draft = f"run {shlex.quote(str(policy_file))} --draft"
        return [draft, f"approve ID --reason TEXT{waiver}"]
    return [f"export {result.id} --recipient NAME"] * (result.status == "published")
