"""Choosing which of the new rows' tuples to merge, for the funnel."""

from functools import cached_property

import numpy as np

from hideflow.arrays import Flags, Ints, SparseMatrix
from hideflow.errors import InputError
from hideflow.estimate.conditional import Estimate
from hideflow.funnel.search import ROUNDING, Funnel
from hideflow.mechanisms.margin import Margin, by_secret, rounded_up
from hideflow.policy.funnel import FunnelOptions
from hideflow.solve.problem import Problem, deterministic
from hideflow.table.encoded import Encoded
from hideflow.table.tally import distinct_rows


class Grouper:
    """Groups hold only tuples of these `rows`.

    A recipient can tell new rows from old, so an old row would give a new one no cover.
    """

    def __init__(self, table: Encoded, estimate: Estimate, rows: Flags) -> None:
        p_x = np.bincount(table.symbols, rows) / rows.sum()
        self.table, self.symbols = table, np.flatnonzero(p_x)
        problem = Problem(p_x, by_secret(table, [estimate.chances]), table.distance)
        self.margin = Margin(table, estimate, problem, int(rows.sum()))

    @cached_property
    def funnel(self) -> Funnel:
        """Side by side in these proportions, the secrets leak the sum of their shares."""
        problem = self.margin.problem
        weights = 1 / problem.entropies / (1 / problem.entropies).sum()
        chances = np.hstack([w * s for w, s in zip(weights, problem.secrets, strict=True)])
        blocks = self.table.distance.input_blocks[self.symbols]
        return Funnel((problem.p_x[:, None] * chances)[self.symbols], blocks, self.as_shown)

    def choose(self, options: FunnelOptions, leakage: float | None) -> Ints:
        funnel = self.funnel
        least = options.least_bits(funnel.entropy) or 0
        if least > funnel.entropy + ROUNDING:
            raise InputError(
                f"bits = {least:g} cannot be met: the rows to release hold only "
                f"{_rounded_down(funnel.entropy)} bits. Lower it, or use share instead."
            )
        if leakage is not None and options.method == "search":
            best = funnel.within(lambda groups: self.projected(groups) <= leakage)
            if best is None or funnel.information(best) < ROUNDING:
                raise InputError(self._unreachable(leakage))
            if funnel.information(best) >= least - 2 * ROUNDING:
                return best
        groups = funnel.keeping(least, options.method)
        if leakage is not None and (needed := self.projected(groups)) > leakage:
            raise InputError(
                f"leakage = {leakage:g} cannot be met while keeping {least:.2f} bits, which needs "
                f"leakage = {rounded_up(needed)}. Raise it, or ask for less under [funnel]."
            )
        return groups

    def mapping(self, groups: Ints) -> SparseMatrix:
        """Each tuple goes to the first of its group."""
        outputs = np.arange(len(self.table.tuples))
        outputs[self.symbols] = self.symbols[np.unique(groups, return_index=True)[1]][groups]
        return deterministic(outputs, len(outputs))

    def projected(self, groups: Ints) -> float:
        mapping = self.mapping(groups)
        bits = self.margin.problem.leakages(mapping)
        return self.margin.projected(bits, self.margin.extra(mapping))

    def as_shown(self, groups: Ints) -> Ints:
        """Join the groups that have the same set in every column, as {a1, b2} and {a2, b1} do."""
        sets = []
        for codes in self.table.tuples[self.symbols].T:
            size = int(codes.max()) + 1
            group, code = np.divmod(np.unique(groups * size + codes), size)
            marks = np.random.default_rng(0).integers(0, 2**64, size, np.uint64)
            sums = np.add.reduceat(marks[code], np.flatnonzero(np.diff(group, prepend=-1)))
            sets.append(np.unique(sums, return_inverse=True)[1])
        return distinct_rows(np.column_stack(sets))[1][groups]

    def _unreachable(self, leakage: float) -> str:
        start = f"leakage = {leakage:g} cannot be met"
        if not self.table.keep:
            return f'{start} without merging every row. Raise it, or use mechanism = "mapping".'
        floor = self.projected(np.unique(self.funnel.blocks, return_inverse=True)[1])
        kept = ", ".join(repr(column.name) for column in self.table.keep)
        return (
            f"{start}: the kept columns ({kept}) alone leak up to {rounded_up(floor)}. Raise the "
            "budget above that, or move some of them to public."
        )


def _rounded_down(bits: float) -> str:
    return f"{np.floor(100 * bits) / 100:.2f}"
