"""One search for a recoding that leaves no pattern.

Each step takes the pattern that overlaps the others most, and picks one of the moves against it by
their utility gain, θp × RG − (1 − θp) × RD. Moves only raise cells, so the steps come to an end.
"""

from collections.abc import Callable

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.mining.lookup import Sets
from hideflow.patterns.change import Change
from hideflow.patterns.moves import BLOCK, Move, Moves, Pattern, share_of_support
from hideflow.patterns.problem import Problem
from hideflow.patterns.tally import Tally

Choice = Callable[[Floats], int]


def overlaps(patterns: Sets) -> Ints:
    """How many items each pattern shares with the others, summed over those."""
    others = np.append(np.bincount(patterns[patterns >= 0]) - 1, 0)
    return np.asarray(others[patterns].sum(axis=1))


class Search:
    def __init__(self, problem: Problem, moves: Moves, start: Ints) -> None:
        self._problem, self._moves = problem, moves
        self.rungs = start.copy(order="F")
        self._tallies = [Tally(problem, view, start) for view in reversed(problem.views)]
        self._frequent = problem.distance.counts(start)
        self._made: list[Move] = []

    def run(self, choose: Choice) -> bool:
        """Whether every pattern was hidden."""
        if not self._hide(choose):
            return False
        hidden = self.rungs.copy()
        for move in self._made[::-1]:
            self._take_back(move)
        if not self._hide(choose):
            self.rungs = hidden
        return True

    def _hide(self, choose: Choice) -> bool:
        while True:
            while moves := self._next_moves():
                self._made.append(moves[choose(np.array([self._gain(move) for move in moves]))])
                self._apply(self._made[-1])
            if all(tally.fresh for tally in self._tallies):
                return not any(tally.emerging.any() for tally in self._tallies)
            for tally in self._tallies:
                tally.mine(self.rungs)

    def _next_moves(self) -> list[Move]:
        """Those against the most overlapping pattern that has any."""
        for tally in self._tallies:
            emerging = np.flatnonzero(tally.emerging)
            for index in emerging[np.argsort(-overlaps(tally.items[emerging]), kind="stable")]:
                items = [item for item in tally.items[index].tolist() if item >= 0]
                pattern = Pattern(items, tally.counts[index], tally.contrast)
                if moves := self._moves.against(pattern, self.rungs):
                    return moves
        return []

    def _gain(self, move: Move) -> float:
        """Moves differ in size, so a gain is per unit of cost. To divide a loss favours waste."""
        distance, theta_p = self._problem.distance, self._problem.options.theta_p
        change = self._change(move)
        lost = distance.lost(self._frequent_after(change)) - distance.lost(self._frequent)
        climbed = distance.generalized(move.after, move.rows)
        climbed -= distance.generalized(move.before, move.rows)
        reduction = sum(tally.reduction(change) for tally in self._tallies)
        gain = theta_p * reduction - (1 - theta_p) * distance.combine(climbed, lost)
        return gain / (self._cost(move.after) - self._cost(move.before)) if gain > 0 else gain

    def _cost(self, rungs: Ints) -> float:
        """In cells per hundred rows. Half of a cell's cost is for changing, and half for height."""
        heights = self._problem.ladders.height[rungs]
        return float(50 * (np.count_nonzero(heights) + heights.sum()) / len(self.rungs))

    def _take_back(self, move: Move) -> None:
        """Undo as much of a move as later ones have made needless: all, or half, and so on."""
        now = self.rungs[move.rows]
        back = Move(move.rows, now, np.where(now == move.after, move.before, now)).effective()
        size = len(back.rows)
        fewest = share_of_support(BLOCK, self._tallies[0].contrast)
        while size:
            part = back.part(slice(-size, None))
            change = self._change(part)
            if not any(tally.would_emerge(change) for tally in self._tallies):
                self._apply(part)
                if not any(tally.emerging.any() for tally in self._tallies):
                    return
                self._apply(Move(part.rows, part.after, part.before))
            divisible = self._problem.options.recoding == "local" and size >= 2 * fewest
            size = size // 2 if divisible else 0

    def _change(self, move: Move) -> Change:
        ladders, classes = self._problem.ladders, self._problem.classes
        shape = ladders.item_count, len(self._tallies[0].contrast.sizes)
        before, after = ladders.items(move.before), ladders.items(move.after)
        return Change(before, after, classes[move.rows], shape)

    def _frequent_after(self, change: Change) -> Ints:
        touched, differences = change.of(self._problem.distance.itemsets.items)
        counts = self._frequent.copy()
        counts[touched] += differences.sum(axis=1)
        return counts

    def _apply(self, move: Move) -> None:
        change = self._change(move)
        self.rungs[move.rows] = move.after
        self._frequent = self._frequent_after(change)
        for tally in self._tallies:
            tally.apply(change)
            if tally.stale:
                tally.mine(self.rungs)
