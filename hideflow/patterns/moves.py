"""The recodings that would weaken one pattern.

Rows that show the same labels in the pattern's columns form an equivalence class. The pattern's own
can be thinned, by raising one of its cells. Another can dilute it, by rising to show it as well.
Global recoding moves whole equivalence classes, or whole values; local recoding, just enough rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.patterns.candidates import MARGIN
from hideflow.patterns.contrast import Contrast
from hideflow.patterns.problem import Problem
from hideflow.patterns.ranking import Ranking

PARTNERS = 4  # the equivalence classes that are tried for diluting a pattern
# Rows move in blocks of this share of the support, or each move's last row would show its class.
BLOCK = 0.02
NEVER, COULD, SHOWS = 0, 1, 2  # how a row stands to a pattern


@dataclass(frozen=True)
class Move:
    rows: Ints
    before: Ints
    after: Ints

    def part(self, chosen: slice | Flags) -> "Move":
        return Move(self.rows[chosen], self.before[chosen], self.after[chosen])

    def effective(self) -> "Move":
        return self.part(np.asarray((self.before != self.after).any(axis=1)))


@dataclass(frozen=True)
class Pattern:
    items: list[int]
    counts: Ints
    contrast: Contrast


def share_of_support(share: float, contrast: Contrast) -> int:
    return max(int(share * contrast.least[contrast.sizes > 0].mean()), 1)


class Moves:
    def __init__(self, problem: Problem, lots: Floats) -> None:
        self._taxonomy, self._classes = problem.taxonomy, problem.classes
        self._recoding = problem.options.recoding
        values = self._taxonomy.item[self._taxonomy.leaves]
        self._ranking = Ranking(values, problem.classes, problem.free, lots)

    def against(self, pattern: Pattern, nodes: Ints) -> list[Move]:
        taxonomy = self._taxonomy
        rows = self._ranking.order(*pattern.contrast.sides(pattern.counts[None])[0])
        goal = {int(taxonomy.column_of[i]): i for i in pattern.items if i != taxonomy.row_flag}
        standing = np.full(len(nodes), SHOWS, np.int8)
        for column, item in goal.items():
            then = taxonomy.toward(item)
            of_node = np.select([then < 0, then == np.arange(len(then))], [NEVER, SHOWS], COULD)
            np.minimum(standing, of_node.astype(np.int8).take(nodes[:, column]), out=standing)
        goals = [goal]
        if taxonomy.row_flag in pattern.items:
            standing[(standing == SHOWS) & ~taxonomy.general[nodes].any(axis=1)] = COULD
            goals = [goal | {c: taxonomy.first_flag + c} for c in taxonomy.movable if c not in goal]
        standing = standing.take(rows)
        moves = [
            *self._thinning(pattern, goal, rows[standing == SHOWS], nodes),
            *self._diluting(pattern, goals, rows[standing == COULD][::-1], nodes),
        ]
        if self._recoding == "single":
            return [self._of_whole_values(move, nodes) for move in moves]
        return moves

    def _thinning(
        self, pattern: Pattern, goal: dict[int, int], holders: Ints, nodes: Ints
    ) -> Iterator[Move]:
        rows = self._enough(pattern, holders, -1)
        before = nodes[rows]
        for column, item in goal.items():
            if item >= self._taxonomy.first_flag:  # a cell that rises stays generalized
                continue
            after = before
            while ((above := self._taxonomy.parent[after[:, column]]) >= 0).any():
                after = after.copy()
                after[above >= 0, column] = above[above >= 0]
                yield Move(rows, before, after)

    def _diluting(
        self, pattern: Pattern, goals: list[dict[int, int]], others: Ints, nodes: Ints
    ) -> Iterator[Move]:
        for goal in goals if len(others) else []:
            keys = np.zeros(len(others), np.int64)
            for column in goal:
                keys = keys * 1_000_003 + self._taxonomy.item[nodes[:, column][others]]
            promising = keys[: share_of_support(0.5, pattern.contrast)]
            kinds, counts = np.unique(promising, return_counts=True)
            partners = kinds[np.argsort(-counts, kind="stable")[: max(PARTNERS // len(goals), 2)]]
            groups = [others[keys == key] for key in partners]
            if self._recoding == "local" and len(kinds) > 1:
                groups.append(others)
            for group in groups:
                rows = self._enough(pattern, group, 1)
                before = nodes[rows]
                after = before.copy()
                for column, item in goal.items():
                    after[:, column] = self._taxonomy.toward(item)[before[:, column]]
                yield Move(rows, before, after)

    def _enough(self, pattern: Pattern, rows: Ints, sign: int) -> Ints:
        """The fewest leading rows that hide the pattern by joining it (1) or leaving it (-1).

        A longer step than the candidates' margin could not foresee the patterns that it makes.
        """
        if self._recoding != "local":
            return rows
        block = share_of_support(BLOCK, pattern.contrast)
        rows = rows[: share_of_support(MARGIN, pattern.contrast)]
        counts = np.zeros((len(rows) // block + 1, len(pattern.counts)), np.int64)
        np.add.at(counts, (np.arange(len(rows)) // block, self._classes[rows]), sign)
        hidden = ~pattern.contrast.emerges(pattern.counts + counts.cumsum(axis=0))
        return rows[: (hidden.argmax() + 1) * block] if hidden.any() else rows

    def _of_whole_values(self, move: Move, nodes: Ints) -> Move:
        raised = np.arange(len(self._taxonomy.item))
        changed = move.before != move.after
        raised[move.before[changed]] = move.after[changed]
        before = nodes[self._ranking.rows]
        return Move(self._ranking.rows, before, raised[before]).effective()
