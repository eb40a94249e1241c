"""`hideflow rules`. It prints cell values, and stores nothing."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa

from hideflow.cli.output import emit
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import InputError
from hideflow.mining.association import Thresholds, mine_rules
from hideflow.rules.catalog import itemize
from hideflow.sources import baskets
from hideflow.sources.table import read_table

SHOWN = 40


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a table, or a basket a line in a .dat, .txt or .basket file")
    add("--support", type=_count, metavar="N", required=True, help="least number of rows")
    add("--confidence", type=_share, metavar="C", required=True, help="least share, such as 0.6")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--columns", nargs="+", metavar="COL", help="mine these columns of a table (default: all)")
    form("--pairs", nargs=2, metavar=("ID", "ITEM"), help="the table lists id and item pairs")
    form("--baskets", action="store_true", help="a basket a line, with --read delimiter=,")
    add_read_arguments(parser)
    add("--with", dest="items", nargs="+", default=[], metavar="ITEM", help="rules with all these")
    add("--zone", action="store_true", help="list the cloak zone, as an attacker would")
    add("--all", action="store_true", help=f"print every rule, and not the first {SHOWN}")


def main(options: Namespace) -> int:
    catalog, (rows,) = itemize(*_read(options))
    limits = Thresholds(options.support, options.confidence)
    rules = mine_rules(rows, limits, with_zone=options.zone)
    if options.zone:
        rules = rules.take(~limits.strong(rules.joint, rules.given))
    for place, name in enumerate(options.items, 1):
        if name not in catalog.numbers:
            raise InputError(f"No row has item {place} of --with. In a table, write column=value.")
        rules = rules.take((rules.itemsets.items == catalog.numbers[name]).any(axis=1)[rules.whole])
    ranked = np.lexsort((-rules.joint, -rules.joint / rules.given))
    shown = rules.take(ranked if options.all or options.json else ranked[:SHOWN])
    sets, names = shown.itemsets.tuples(), catalog.names
    listed = [
        {
            "if": [names[item] for item in sets[antecedent]],
            "then": [names[item] for item in sets[consequent]],
            "support": joint,
            "confidence": joint / given,
            "lift": joint * len(rows) / (given * outcome),
        }
        for antecedent, consequent, (joint, given, outcome) in zip(
            shown.antecedent, shown.consequent, shown.counts.tolist(), strict=True
        )
    ]
    itemsets = len(np.unique(rules.whole))
    lines = [
        f"{'Rules in the cloak zone' if options.zone else 'Strong rules'} of {len(rows):,} rows: "
        f"{len(rules):,}, in {itemsets:,} itemsets",
        *[" support  confidence    lift  rule"] * bool(listed),
        *(
            f"{rule['support']:>8,}  {rule['confidence']:>10.1%}  {rule['lift']:>6.2f}  "
            f"{{ if = {_quoted(rule['if'])}, then = {_quoted(rule['then'])} }}"
            for rule in (() if options.json else listed)
        ),
        *[f"({len(rules) - len(shown):,} more: see --all)"] * (len(shown) < len(rules)),
    ]
    emit(options, {"rows": len(rows), "itemsets": itemsets, "rules": listed}, lines)
    return 0


def _read(options: Namespace) -> tuple[list[pa.Table], list[str] | None]:
    path, read, is_table = options.data, read_options(options), options.columns or options.pairs
    if options.baskets or (not is_table and baskets.holds_lines(path, None)):
        return [baskets.read_lines(path, read.delimiter, read.encoding, read.missing or ())], None
    table = read_table(path, read)
    names = list(dict.fromkeys(options.columns or options.pairs or table.column_names))
    for name in names:
        if name not in table.column_names:
            raise InputError(f"{path.name} has no column {name!r}. Check its spelling.")
    if options.pairs:
        return [baskets.group_pairs(table.select(names), *options.pairs)], None
    return [table], names


def _quoted(items: object) -> str:
    """As a policy spells them. Escapes also keep a cell from steering the terminal."""
    text = json.dumps(items, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(items)


def _count(text: str) -> int:
    if not text.isdecimal() or not 2 <= int(text) < 2**31:
        raise ArgumentTypeError("give a count of rows from 2 up, such as 300")
    return int(text)


def _share(text: str) -> Fraction:
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return Fraction(text)
    raise ArgumentTypeError("give a share above 0 and at most 1, such as 0.6")
