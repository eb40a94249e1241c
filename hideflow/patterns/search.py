"""One search for a recoding that leaves no pattern.

Each step takes the pattern that overlaps the others most, and picks one of the moves against it by
their utility gain, θp × RG − (1 − θp) × RD. Moves only raise cells, so the steps come to an end.
"""

from collections.abc import Callable

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.mining.bitsets import Classes, Sets
from hideflow.mining.change import Change
from hideflow.patterns.candidates import Candidates
from hideflow.patterns.moves import BLOCK, Move, Moves, Pattern, share_of_support
from hideflow.patterns.problem import Problem

Choice = Callable[[Floats], int]


def overlaps(patterns: Sets) -> Ints:
    """How many items each pattern shares with the others, summed over those."""
    others = np.append(np.bincount(patterns[patterns >= 0]) - 1, 0)
    return np.asarray(others[patterns].sum(axis=1))


class Search:
    def __init__(self, problem: Problem, moves: Moves, start: Ints) -> None:
        self._problem, self._moves = problem, moves
        self.nodes = start.copy(order="F")
        self._views = [Candidates(problem, view, start) for view in reversed(problem.views)]
        self._frequent = problem.distance.counts(start)
        self._made: list[Move] = []

    def run(self, choose: Choice) -> bool:
        """Whether every pattern was hidden."""
        if not self._hide(choose):
            return False
        hidden = self.nodes.copy()
        for move in self._made[::-1]:
            self._take_back(move)
        if not self._hide(choose):
            self.nodes = hidden
        return True

    def _hide(self, choose: Choice) -> bool:
        while True:
            while moves := self._next_moves():
                self._made.append(moves[choose(np.array([self._gain(move) for move in moves]))])
                self._apply(self._made[-1])
            if all(watched.fresh for watched in self._views):
                return not any(watched.emerging.any() for watched in self._views)
            for watched in self._views:
                watched.mine(self.nodes)

    def _next_moves(self) -> list[Move]:
        """Those against the most overlapping pattern that has any."""
        for watched in self._views:
            emerging = np.flatnonzero(watched.emerging)
            for index in emerging[np.argsort(-overlaps(watched.items[emerging]), kind="stable")]:
                items = [item for item in watched.items[index].tolist() if item >= 0]
                pattern = Pattern(items, watched.counts[index], watched.contrast)
                if moves := self._moves.against(pattern, self.nodes):
                    return moves
        return []

    def _gain(self, move: Move) -> float:
        """Moves differ in size, so a gain is per unit of cost. To divide a loss favours waste."""
        distance, theta_p = self._problem.distance, self._problem.options.theta_p
        change = self._change(move)
        lost = distance.lost(self._frequent_after(change)) - distance.lost(self._frequent)
        climbed = distance.generalized(move.after, move.rows)
        climbed -= distance.generalized(move.before, move.rows)
        reduction = sum(watched.reduction(change) for watched in self._views)
        gain = theta_p * reduction - (1 - theta_p) * distance.combine(climbed, lost)
        return gain / (self._cost(move.after) - self._cost(move.before)) if gain > 0 else gain

    def _cost(self, nodes: Ints) -> float:
        """In cells per hundred rows. Half of a cell's cost is for changing, and half for height."""
        heights = self._problem.taxonomy.height[nodes]
        return float(50 * (np.count_nonzero(heights) + heights.sum()) / len(self.nodes))

    def _take_back(self, move: Move) -> None:
        """Undo as much of a move as later ones have made needless: all, or half, and so on."""
        now = self.nodes[move.rows]
        back = Move(move.rows, now, np.where(now == move.after, move.before, now)).effective()
        size = len(back.rows)
        fewest = share_of_support(BLOCK, self._views[0].contrast)
        while size:
            part = back.part(slice(-size, None))
            change = self._change(part)
            if not any(watched.would_emerge(change) for watched in self._views):
                self._apply(part)
                if not any(watched.emerging.any() for watched in self._views):
                    return
                self._apply(Move(part.rows, part.after, part.before))
            divisible = self._problem.options.recoding == "local" and size >= 2 * fewest
            size = size // 2 if divisible else 0

    def _change(self, move: Move) -> Change:
        before, after = map(self._problem.taxonomy.transactions, (move.before, move.after))
        class_count = len(self._views[0].contrast.sizes)
        return Change(before, after, Classes.of(self._problem.classes[move.rows], class_count))

    def _frequent_after(self, change: Change) -> Ints:
        touched, differences = change.of(self._problem.distance.itemsets.items)
        counts = self._frequent.copy()
        counts[touched] += differences.sum(axis=1)
        return counts

    def _apply(self, move: Move) -> None:
        change = self._change(move)
        self.nodes[move.rows] = move.after
        self._frequent = self._frequent_after(change)
        for watched in self._views:
            watched.apply(change)
            if watched.stale:
                watched.mine(self.nodes)
