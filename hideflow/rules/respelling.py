"""A rule's counts for a recipient who tidies the items first.

Items are exact text, so a rule would count as hidden in a file that writes 1 as 1.0, or that was
split at blanks when its items lie between commas.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hideflow.arrays import Flags
from hideflow.mining.association import Rule, Thresholds
from hideflow.mining.transactions import Transactions
from hideflow.rules.catalog import Catalog


def strong_once_tidied(
    catalog: Catalog, rows: Transactions, rules: Iterable[Rule], thresholds: Thresholds
) -> list[Rule]:
    spellings = defaultdict(list)
    for item, name in enumerate(catalog.names):
        # An item with a space in it was read with a delimiter, so its commas are its own.
        joined = catalog.columns is None and " " not in name
        for part in {name, *(re.split("[,;|]", name) if joined else ())}:
            spellings[_tidy(part)].append(item)

    def holders(side: tuple[int, ...]) -> Flags:
        held = np.zeros((len(side), len(rows)), bool)
        for flags, item in zip(held, side, strict=True):
            flags[rows.owners[np.isin(rows.items, spellings[_tidy(catalog.names[item])])]] = True
        return np.asarray(held.all(axis=0))

    return [
        rule
        for rule in rules
        if thresholds.strong(holders(rule.items).sum(), holders(rule.antecedent).sum())
    ]


def _tidy(name: str) -> str:
    """Without case, blanks, quotes or a fraction of zero."""
    return re.sub(r"(?<=\d)\.0+$", "", re.sub(r"[\s\"']", "", name)).casefold()
