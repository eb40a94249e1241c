"""`hideflow audit`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hideflow.cli.closing import print_wrapped
from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import BlockedError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("original", type=Path, help="the table before it was protected")
    add("released", type=Path, help="the table as its recipient will get it")
    add("--private", nargs="+", metavar="COL", help="the original's columns to keep secret")
    add("--id", metavar="COL", help="matches the rows (default: their position)")
    add("--person", metavar="COL", help="says whose each row is, where people have several")
    add("--pseudonyms", nargs="+", default=[], metavar="COL", help="released stand-ins for row ids")
    add("--ignore", nargs="+", default=[], metavar="COL", help="columns that will not be shared")
    add("--leakage", type=float, metavar="SHARE", help="the most that attackers may learn")
    add("--reconstruction", type=float, metavar="ERROR", help="the least error left in the numbers")
    add("--group", type=int, metavar="K", help="the least rows that share each released tuple")
    add("--isolated", type=float, metavar="SHARE", help="the most people with a tuple of their own")
    add("--linked", type=float, metavar="SHARE", help="the most people whose row can be found")
    add(
        "--policy",
        type=Path,
        metavar="FILE",
        help="takes roles, limits, [read] and [rules] from it",
    )
    add_read_arguments(parser)
    add("--report", type=Path, metavar="FILE", help="default: RELEASED's name, with .audit.html")


def main(options: Namespace) -> int:
    from hideflow.foreign.files import audit_files

    given = {name: value for name, value in vars(options).items() if value is not None}
    report = options.report or Path(f"{options.released.name}.audit.html")
    with showing_progress():
        audited = audit_files(
            options.original, options.released, read_options(options), given, report
        )
    status = audited.decision.verdict if audited.decision else "measured"
    if options.json:
        found = {"status": status, "report": str(report.absolute()), "summary": audited.summary}
        emit(options, found | {"audit": audited.audit.model_dump(mode="json")}, [])
    else:
        print_wrapped([*audited.summary, "", f"Report   {report}"])
    return 0 if audited.passed else BlockedError.exit_code
