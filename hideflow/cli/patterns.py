"""`hideflow patterns`. It prints cell values, and stores nothing."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa

from hideflow.cli.output import emit
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import InputError
from hideflow.patterns.ladders import Label
from hideflow.patterns.listing import Emerging, emerging_patterns, lost_itemsets
from hideflow.policy.parsing import nearest
from hideflow.sources.table import read_table

SHOWN = 40


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a table")
    add("--class", dest="by", metavar="COL", required=True, help="the column of the classes")
    add("--support", type=_share, default=0.1, help="least share of a class (default: 0.1)")
    add("--growth", type=_rate, default=5.0, help="least growth rate (default: 5)")
    add("--columns", nargs="+", metavar="COL", help="mine these (default: all others)")
    add("--all", action="store_true", help=f"print every one, and not the first {SHOWN}")
    add("--lost-in", type=Path, metavar="RELEASE", help="list the frequent itemsets that it lost")
    add("--frequent", type=_share, default=0.4, help="their least share of rows (default: 0.4)")
    add_read_arguments(parser)


def main(options: Namespace) -> int:
    cells = read_table(options.data, read_options(options))
    _require([options.by, *(options.columns or [])], cells, options.data)
    names = [n for n in dict.fromkeys(options.columns or cells.column_names) if n != options.by]
    if options.lost_in:
        return _list_lost(options, cells.select(names))
    if not names:
        raise InputError("There is no column to mine but the class. Name others with --columns.")
    cells = cells.select([*names, options.by])
    found = emerging_patterns(cells, options.by, options.support, options.growth)
    lines = [
        f"Emerging patterns in {100 * options.support:g}% of a class, at a growth rate of "
        f"{options.growth:g} or more: {len(found):,}"
    ]
    lines += _first(options, map(_line, found))
    emit(options, {"rows": cells.num_rows, "patterns": [vars(p) for p in found]}, lines)
    return 0


def _list_lost(options: Namespace, cells: pa.Table) -> int:
    release = read_table(options.lost_in)
    _require(options.columns or [], release, options.lost_in)
    shared = [name for name in cells.column_names if name in release.column_names]
    if not (shared and cells.num_rows and release.num_rows):
        raise InputError("The two tables need rows, and a column in common besides the class.")
    lost = lost_itemsets(cells.select(shared), release, options.frequent)
    lines = [f"Itemsets in {100 * options.frequent:g}% of the rows, but not of the release's: "]
    lines[0] += f"{len(lost):,}"
    lines += _first(
        options,
        (f"{i.support:6.1%} to {i.support_in_release:5.1%}  {_items(i.items)}" for i in lost),
    )
    emit(options, {"lost": [asdict(itemset) for itemset in lost]}, lines)
    return 0


def _first(options: Namespace, lines: Iterable[str]) -> list[str]:
    shown = list(lines)
    if options.all or len(shown) <= SHOWN:
        return shown
    return [*shown[:SHOWN], f"({len(shown) - SHOWN:,} more: see --all)"]


def _line(pattern: Emerging) -> str:
    growth = "inf" if pattern.growth is None else f"{pattern.growth:.1f}"
    return (
        f"growth {growth:>5}  {pattern.support:6.1%} of {_plain(pattern.favours)}, "
        f"{pattern.support_against:5.1%} of {_plain(pattern.against)}  {_items(pattern.items)}"
    )


def _items(items: dict[str, Label]) -> str:
    return ", ".join(f"{_plain(name)} = {_plain(value)}" for name, value in items.items())


def _plain(text: Label) -> str:
    """A cell must not be able to steer the terminal."""
    return "(missing)" if text is None else text if text.isprintable() else repr(text)


def _require(names: list[str], cells: pa.Table, path: Path) -> None:
    for name in names:
        if name not in cells.column_names:
            similar = nearest(name, cells.column_names)
            advice = f"Did you mean {similar!r}?" if similar else "Check its spelling."
            raise InputError(f"{path.name} has no column {name!r}. {advice}")


def _share(text: str) -> float:
    if not 0 < (share := _number(text)) <= 1:
        raise ArgumentTypeError("use a share above 0 and at most 1, such as 0.1")
    return share


def _rate(text: str) -> float:
    if not 1 < (rate := _number(text)) < float("inf"):
        raise ArgumentTypeError("use a number above 1, such as 5")
    return rate


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0
