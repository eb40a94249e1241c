"""What the observers see. The dual holds a belief about S for each row of their views.

A stranger sees y, so the rows are the outputs that may be released. With known columns a second
observer sees (k, y), and a row for each such pair follows. The finest rows are the *targets*:
an edge from x ends at one, and pays the prices of all the rows that it lies in.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.errors import InputError
from hideflow.solve.problem import Distance, Problem, deterministic

MAX_PAIR_CELLS = 4_000_000  # pairs (k, y) times private values


@dataclass(frozen=True)
class Views:
    outputs: Ints  # the problem's outputs that may be released
    priors: Floats  # for each row, P(s) given its block and any k
    paired: Ints | None = None  # for each pair (k, y), the place of y in `outputs`

    @classmethod
    def of(cls, problem: Problem, mass: Floats) -> tuple["Views", Distance]:
        """The views, and the distance to their targets. `mass` is P(x, s), then P(x)."""

        def priors(groups: Ints) -> Floats:
            totals = np.asarray(deterministic(groups).T @ mass)
            return np.asarray(totals[:, :-1] / totals[:, -1:])

        distance, outputs = problem.distance, np.arange(len(problem.distance.outputs))
        if problem.quotas is not None:
            outputs = np.flatnonzero(~np.isnan(problem.quotas))
            distance = distance.onto(outputs)
        by_output = priors(distance.input_blocks)[distance.output_blocks]
        if problem.known is None:
            return cls(outputs, by_output), distance

        kinds = int(problem.known.max()) + 1
        keys, groups = np.unique(distance.input_blocks * kinds + problem.known, return_inverse=True)
        firsts = np.searchsorted(distance.output_blocks, keys // kinds, "left")
        sizes = np.searchsorted(distance.output_blocks, keys // kinds, "right") - firsts
        if sizes.sum() * by_output.shape[1] > MAX_PAIR_CELLS:
            raise InputError(
                f"The known columns occur in {kinds:,} combinations. With {len(outputs):,} "
                f"distinct rows and {by_output.shape[1]} private values, that is past the limit "
                f"of {MAX_PAIR_CELLS:,} in all. Name fewer known columns, or use fewer bins."
            )
        group_of = np.repeat(np.arange(len(keys)), sizes)
        paired = np.arange(sizes.sum()) + (firsts - np.cumsum(sizes) + sizes)[group_of]
        views = cls(outputs, np.vstack([by_output, priors(groups)[group_of]]), paired)
        return views, replace(distance.onto(paired), input_blocks=groups, output_blocks=group_of)

    @cached_property
    def log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    @cached_property
    def spans(self) -> list[slice]:
        """Each observer's rows."""
        first = len(self.outputs)
        return [slice(first)] if self.paired is None else [slice(first), slice(first, None)]

    def by_row(self, by_observer: Floats) -> Floats:
        """Values listed observer by observer, shaped to broadcast over the rows."""
        if self.paired is None:
            return by_observer
        sizes = [len(self.outputs), len(self.paired)]
        return np.repeat(by_observer.reshape(2, -1), sizes, axis=0)

    def totals(self, weights: Floats, by_row: Floats) -> Floats:
        """Each observer's weighted sums of the columns, one observer after the other."""
        if self.paired is None:
            return weights @ by_row
        return np.concatenate([weights[span] @ by_row[span] for span in self.spans])

    def to_targets(self, by_row: Floats) -> Floats:
        """Prices add up on the way to a target."""
        if self.paired is None:
            return by_row
        return by_row[len(self.outputs) :] + by_row.take(self.paired, axis=0)

    def to_rows(self, by_target: Floats) -> Floats:
        """What reaches a target reaches all of its rows."""
        if self.paired is None:
            return by_target
        return np.vstack([np.asarray(self._merging @ by_target), by_target])

    def narrowed(self, targets: Ints) -> tuple["Views", Ints]:
        """With only these pairs, and the rows that then remain."""
        assert self.paired is not None
        rows = np.concatenate([np.arange(len(self.outputs)), len(self.outputs) + targets])
        return Views(self.outputs, self.priors[rows], self.paired[targets]), rows

    @cached_property
    def _merging(self) -> SparseMatrix:
        assert self.paired is not None
        return deterministic(self.paired, len(self.outputs)).T.tocsr()
