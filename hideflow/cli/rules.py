"""`hideflow rules`. It prints cell values, and stores nothing."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hideflow.cli import listing
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import InputError
from hideflow.garbage import without_collection
from hideflow.mining.association import RuleSet, Thresholds, mine_rules
from hideflow.rules.catalog import itemize
from hideflow.sources import baskets
from hideflow.sources.table import read_table

HEADER = " support  confidence    lift  rule"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a table, or a basket a line in a .dat, .txt or .basket file")
    add("--support", type=_count, metavar="N", required=True, help="least number of rows")
    add("--confidence", type=listing.share, metavar="C", required=True, help="such as 0.6")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--columns", nargs="+", metavar="COL", help="mine these columns of a table (default: all)")
    form("--pairs", nargs=2, metavar=("ID", "ITEM"), help="the table lists id and item pairs")
    form("--baskets", action="store_true", help="a basket a line, with --read delimiter=,")
    add_read_arguments(parser)
    add("--with", dest="items", nargs="+", default=[], metavar="ITEM", help="rules with all these")
    add("--single", action="store_true", help="rules with one item in the consequent")
    add("--zone", action="store_true", help="list the cloak zone, as an attacker would")
    listing.add_all_argument(parser)


@without_collection()
def main(options: Namespace) -> int:
    rows, names = _read(options)
    limits = Thresholds(options.support, options.confidence)
    rules = mine_rules(rows, limits, with_zone=options.zone, single=options.single)
    if options.zone:
        rules = rules.take(~limits.strong(rules.joint, rules.given))
    for place, name in enumerate(options.items, 1):
        if name not in names:
            raise InputError(f"No row has item {place} of --with. In a table, write column=value.")
        rules = rules.take((rules.itemsets.items == names.index(name)).any(axis=1)[rules.whole])
    listed = _described(_most_confident(rules, listing.most_shown(options)), names, len(rows))
    itemsets = int(np.count_nonzero(np.bincount(rules.whole)))
    heading = (
        f"{'Rules in the cloak zone' if options.zone else 'Strong rules'} of {len(rows):,} rows: "
        f"{len(rules):,}, in {itemsets:,} itemsets"
    )
    content = {"rows": len(rows), "itemsets": itemsets, "rules": listed}
    listing.print_list(options, content, heading, _lines(listed), len(rules))
    return 0


def _read(options: Namespace) -> baskets.Baskets:
    path, read, is_table = options.data, read_options(options), options.columns or options.pairs
    if options.baskets or (not is_table and baskets.holds_lines(path, None)):
        return baskets.read_items(path, read.delimiter, read.encoding, read.missing or ())
    table = read_table(path, read)
    names = list(dict.fromkeys(options.columns or options.pairs or table.column_names))
    listing.require_columns(names, table, path)
    if options.pairs:
        grouped = baskets.group_pairs(table.select(names), *options.pairs)
        return baskets.split_cells(grouped[baskets.COLUMN])
    catalog, (rows,) = itemize([table], names)
    return baskets.Baskets(rows, catalog.names)


def _most_confident(rules: RuleSet, most: int | None) -> RuleSet:
    """By confidence, and then by support."""
    if most and len(rules) > most:
        confidence = rules.joint / rules.given
        rules = rules.take(confidence >= np.partition(confidence, -most)[-most])
    return rules.take(np.lexsort((-rules.joint, -rules.joint / rules.given))[:most])


def _described(rules: RuleSet, names: list[str], rows: int) -> list[dict[str, Any]]:
    sides = np.stack([rules.antecedent, rules.consequent])
    used = np.bincount(sides.ravel(), minlength=len(rules.itemsets)) > 0
    spelt = np.empty(len(used), object)
    spelt[used] = np.fromiter(rules.itemsets.take(used).tuples(names), object, used.sum())
    joint, given, outcome = rules.counts.T
    figures = joint, joint / given, joint * rows / (given * outcome)
    return [
        {"if": left, "then": right, "support": support, "confidence": confidence, "lift": lift}
        for left, right, support, confidence, lift in zip(
            *(column.tolist() for column in (*spelt[sides], *figures)), strict=True
        )
    ]


def _lines(rules: list[dict[str, Any]]) -> Iterator[str]:
    quoted = cache(_quoted)
    yield from [HEADER] * bool(rules)
    for rule in rules:
        yield (
            f"{rule['support']:>8,}  {rule['confidence']:>10.1%}  {rule['lift']:>6.2f}  "
            f"{{ if = {quoted(rule['if'])}, then = {quoted(rule['then'])} }}"
        )


def _quoted(items: tuple[str, ...]) -> str:
    """As a policy spells them. Escapes also keep a cell from steering the terminal."""
    text = json.dumps(items, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(items)


def _count(text: str) -> int:
    if not text.isdecimal() or not 2 <= int(text) < 2**31:
        raise ArgumentTypeError("give a count of rows from 2 up, such as 300")
    return int(text)
