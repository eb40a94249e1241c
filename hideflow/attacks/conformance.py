"""Whether a file follows its mapping, which can be tested without any private column.

Under the mapping, rows are drawn independently. So the count of any kind of row obeys Chernoff's
bound, however the rows' own chances differ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import rel_entr

from hideflow.arrays import Floats, Ints
from hideflow.errors import BlockedError
from hideflow.guarantee import Check
from hideflow.table.tally import count_pairs

GROUPS = 48  # a column with more values is folded to this many
FALSE_ALARM = 1e-6


@dataclass(frozen=True)
class Draws:
    """The rows that were drawn in this release, with what the mapping expects of them."""

    names: list[str]
    before: Ints
    expected: Sequence[Floats]  # for each column, the mean count by group before and after
    unchanged: float  # the mean count of rows that stay whole

    def check(self, after: Ints, redrawn: Ints) -> Check:
        """`after` is what the file shows, and `redrawn` what the key and the mapping give."""
        if (after < 0).any():
            raise BlockedError("The file holds values that the mapping could not have given.")
        rows, surprise = len(after), self.surprise(after)
        if differing := int((after != redrawn).any(axis=1).sum()):
            surprise = surprise or f"{differing:,} of its rows are not those that the key draws"
        if surprise:
            reason = f"The file does not follow the mapping: {surprise}."
            return Check(name="follows_mapping", verdict="fail", reason=reason)
        reason = f"The {rows:,} rows drawn now are those that the key draws from the mapping"
        if self.surprise(self.before):
            reason += ", and their counts fit it, as an unchanged copy's would not (measured)."
        else:
            reason += ". So little should change that counts could not tell them from a copy."
        return Check(name="follows_mapping", verdict="pass", reason=reason)

    def surprise(self, after: Ints) -> str | None:
        """What is too far from its mean to be chance, if anything is."""
        rows = len(after)
        tests = sum(table.size + len(table) + 1 for table in self.expected) + 1
        limit = np.log(2 * tests / FALSE_ALARM)
        whole = np.sum((after == self.before).all(axis=1))
        if not _divergence(whole, self.unchanged, rows) <= limit:
            return f"{whole:,} rows are unchanged, where about {self.unchanged:,.0f} should be"
        columns = zip(self.names, self.expected, self.before.T, after.T, strict=True)
        for name, means, old, new in columns:
            counts = count_pairs(old % GROUPS, new % GROUPS, (GROUPS, GROUPS))
            worst = np.max(
                [
                    _divergence(counts, means, counts.sum(axis=1, keepdims=True)),
                    _divergence(counts.sum(axis=0), means.sum(axis=0), rows),
                    _divergence(np.trace(counts), np.trace(means), rows),
                ]
            )
            if not worst <= limit:
                return f"the changes in {name!r} are too far from it to be chance"
        return None


def expected_counts(
    before: Ints, after: Ints, mass: Floats, expect: Callable[[Floats], Floats]
) -> Floats:
    """For inputs and outputs with these codes, `mass` rows at each input, and f ↦ E[f(Y)|x]."""
    means, before, after = np.zeros((GROUPS, GROUPS)), before % GROUPS, after % GROUPS
    for group in range(after.max() + 1):
        means[:, group] = np.bincount(before, mass * expect(1.0 * (after == group)), GROUPS)
    return means


def safe_mean(limit: float, rows: int, risk: float) -> float:
    """The highest mean of figures in [0, 1] whose average passes `limit` with at most this risk."""
    if not 0 < limit < 1:
        return limit

    def spare(mean: float) -> float:
        return _divergence(limit * rows, mean * rows, rows) + float(np.log(risk))

    return float(brentq(spare, 0, limit)) if spare(0) > 0 else 0.0


def _divergence(seen: Floats | float, mean: Floats | float, trials: Floats | float) -> float:
    """The largest exponent of Chernoff's bound."""
    mean, rest = np.maximum(mean, 1e-300), np.maximum(trials - mean, 1e-300)
    return float(np.max(rel_entr(seen, mean) + rel_entr(trials - seen, rest)))
