"""`hideflow patterns`. It prints cell values, and stores nothing."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from hideflow.cli import listing
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import InputError
from hideflow.garbage import without_collection
from hideflow.patterns.listing import Emerging, EmergingPatterns, Lost, lost_itemsets
from hideflow.patterns.taxonomy import Label
from hideflow.sources.table import read_table


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a table")
    add("--class", dest="by", metavar="COL", required=True, help="the column of the classes")
    add("--support", type=_share, default=0.1, help="least share of a class (default: 0.1)")
    add("--growth", type=_rate, default=5.0, help="least growth rate (default: 5)")
    add("--columns", nargs="+", metavar="COL", help="mine these (default: all others)")
    listing.add_all_argument(parser)
    add("--lost-in", type=Path, metavar="RELEASE", help="list the frequent itemsets that it lost")
    add("--frequent", type=_share, default=0.4, help="their least share of rows (default: 0.4)")
    add_read_arguments(parser)


@without_collection()
def main(options: Namespace) -> int:
    cells = read_table(options.data, read_options(options))
    listing.require_columns([options.by, *(options.columns or [])], cells, options.data)
    names = [n for n in dict.fromkeys(options.columns or cells.column_names) if n != options.by]
    if options.lost_in:
        return _list_lost(options, cells.select(names))
    if not names:
        raise InputError("There is no column to mine but the class. Name others with --columns.")
    cells = cells.select([*names, options.by])
    found = EmergingPatterns(cells, options.by, options.support, options.growth)
    listed = found.commonest(listing.most_shown(options))
    heading = (
        f"Emerging patterns in {100 * options.support:g}% of a class, at a growth rate of "
        f"{options.growth:g} or more: {len(found):,}"
    )
    content = {"rows": cells.num_rows, "patterns": listed}
    listing.print_list(options, content, heading, map(_line, listed), len(found))
    return 0


def _list_lost(options: Namespace, cells: pa.Table) -> int:
    release = read_table(options.lost_in)
    listing.require_columns(options.columns or [], release, options.lost_in)
    shared = [name for name in cells.column_names if name in release.column_names]
    if not (shared and cells.num_rows and release.num_rows):
        raise InputError("The two tables need rows, and a column in common besides the class.")
    lost = lost_itemsets(cells.select(shared), release, options.frequent)
    heading = (
        f"Itemsets in {100 * options.frequent:g}% of the rows, but not of the release's: "
        f"{len(lost):,}"
    )
    lines = map(_lost_line, lost[: listing.most_shown(options)])
    listing.print_list(options, {"lost": lost}, heading, lines, len(lost))
    return 0


def _line(pattern: Emerging) -> str:
    growth = "inf" if pattern["growth"] is None else f"{pattern['growth']:.1f}"
    return (
        f"growth {growth:>5}  {pattern['support']:6.1%} of {_plain(pattern['favours'])}, "
        f"{pattern['support_against']:5.1%} of {_plain(pattern['against'])}  "
        f"{_items(pattern['items'])}"
    )


def _lost_line(lost: Lost) -> str:
    return f"{lost['support']:6.1%} to {lost['support_in_release']:5.1%}  {_items(lost['items'])}"


def _items(items: dict[str, Label]) -> str:
    return ", ".join(f"{_plain(name)} = {_plain(value)}" for name, value in items.items())


def _plain(text: Label) -> str:
    """A cell must not be able to steer the terminal."""
    return "(missing)" if text is None else text if text.isprintable() else repr(text)


def _share(text: str) -> float:
    return float(listing.share(text))


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 1 < float(text) < float("inf"):
            return float(text)
    raise ArgumentTypeError("give a number above 1, such as 5")
