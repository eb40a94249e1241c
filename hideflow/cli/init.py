"""`hideflow init`."""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from hideflow.cli.output import emit
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import InputError
from hideflow.policy.location import refuse_address, variable_of

MAX_NAME = 60
MAX_CLIMB = 2  # folders; past that an absolute path is easier to read


def add_arguments(parser: ArgumentParser) -> None:
    def columns(flag: str, purpose: str, *, required: bool = False) -> None:
        parser.add_argument(
            flag,
            nargs="+",
            action="extend",
            default=[],
            metavar="COL",
            required=required,
            help=purpose,
        )

    parser.add_argument(
        "data", type=Path, metavar="DATA", help="the table, such as people.csv or env:DATABASE_URL"
    )
    columns("--private", "the columns that nobody should be able to infer", required=True)
    columns("--public", "release these columns and no others (default: all that look safe)")
    add_read_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="the policy (default: DATA's name, .toml)"
    )
    parser.add_argument("--force", action="store_true", help="replace the policy if it exists")


def main(options: Namespace) -> int:
    data: Path = options.data
    refuse_address(data)
    table = read_options(options).table
    name = _name_for(options.output or (Path(f"{table}.table") if table else data))
    output: Path = options.output or Path(f"{name}.toml")
    if output.exists() and data.exists() and output.samefile(data):
        raise InputError("--output is the table itself. Name another file.")
    if output.exists() and not options.force:
        raise InputError(
            f"{output} exists. Name another with --output, or replace it with --force."
        )
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent}. Make it, or change --output.")

    # Loaded only now, so that --help and the refusals above come at once.
    from hideflow.profile.briefing import brief
    from hideflow.profile.proposal import propose
    from hideflow.profile.source import read_source
    from hideflow.profile.writing import policy_text

    source = read_source(data, read_options(options))
    proposal = propose(source, options.private, options.public)
    text = policy_text(proposal, source, name, _seen_from(output, data))
    with output.open("w" if options.force else "x", encoding="utf-8") as file:
        file.write(text)

    summary = {key: value for key, value in asdict(proposal).items() if key != "rules"}
    step = f"hideflow run {shlex.quote(str(output))} --draft"
    lines = [*brief(proposal, source), "", f"Wrote {output}. Read it, and then try: {step}"]
    emit(options, {"status": "written", "policy": str(output)} | summary, lines)
    return 0


def _name_for(path: Path) -> str:
    stem = Path(path.name.removesuffix(".gz")).stem
    return re.sub(r"[^\w-]+", "-", stem).strip("-")[:MAX_NAME] or "table"


def _seen_from(policy: Path, data: Path) -> str:
    """The file's own name stays, because it may be a link that is pointed at each new month."""
    if variable_of(data):
        return str(data)
    located = data.parent.resolve() / data.name
    with suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(located, policy.parent.resolve()))
        if relative.parts.count("..") <= MAX_CLIMB and not str(relative).startswith("~"):
            return relative.as_posix()
    return located.as_posix()
