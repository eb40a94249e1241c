"""What the audit finds in a generalized table. It names columns, and never a value."""

from collections.abc import Iterator

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.attacks.results import ColumnCost, Cost
from hideflow.guarantee import Check, Exhibit
from hideflow.mining.itemsets import Itemsets
from hideflow.patterns.ladders import Ladders
from hideflow.patterns.problem import Problem

LISTED = 50
NEAR = 0.9
VIEWS = ("file", "new rows")


def checks(problem: Problem, rungs: Ints, truthful: Flags) -> Iterator[Check]:
    # A row that was released before may have been edited since.
    false = np.argwhere(~truthful & problem.free[:, None])
    yield Check(
        name="truthful",
        verdict="fail" if len(false) else "pass",
        reason=f"Column {problem.ladders.names[false[0, 1]]!r} shows, for row {false[0, 0] + 1}, "
        f"neither the true value nor an ancestor of it ({len(false):,} such cells in all)."
        if len(false)
        else "Every cell drawn is the true value or an ancestor of it.",
    )
    for name, view in zip(VIEWS, problem.views, strict=False):
        left = problem.patterns(rungs, view)
        yield Check(
            name=f"patterns in the {name}",
            verdict="fail" if len(left) else "pass",
            reason=f"Emerging patterns remain in the {name} ({len(left):,}). {_why(problem, left)}"
            if len(left)
            else f"No emerging pattern remains in the {name}.",
        )


def _why(problem: Problem, left: Itemsets) -> str:
    ladders = problem.ladders
    columns = ladders.column_of[left.items]
    movable = np.isin(columns, [*ladders.movable, -1]) & (left.items >= 0)
    if len(kept := left.take(np.flatnonzero(~movable.any(axis=1)))):
        names = _columns(ladders, kept.tuples()[kept.lengths.argmin()])
        return (
            f"One lies wholly in kept columns ({names}), which cannot be generalized. "
            "Move one of those to public, or drop it."
        )
    if not problem.free.all():
        return (
            "Rows that were released before cannot change, and the search found no way to hide "
            f"the patterns with the {problem.free.sum():,} others. Wait for more rows, or raise "
            "support or growth."
        )
    return "The file is not the one that was planned."


def cost(problem: Problem, rungs: Ints, weights: list[float]) -> Cost:
    """A cell's distance is the share of the way to the root that it has climbed."""
    ladders, columns = problem.ladders, []
    heights = ladders.height[rungs[:, ladders.movable]]
    for column, climbed in zip(ladders.movable, heights.T, strict=True):
        before, after = (
            np.bincount(ladders.item[cells[:, column]], minlength=ladders.item_count)
            for cells in (ladders.feet, rungs)
        )
        columns.append(
            ColumnCost(
                column=ladders.names[column],
                changed=(climbed > 0).mean(),
                histogram_shift=np.abs(before - after).sum() / 2 / len(rungs),
                bins=None,
                binning_error=None,
            )
        )
    return Cost(
        distortion=np.average(heights.mean(axis=0), weights=weights),
        cells_changed=(heights > 0).mean(),
        rows_changed=heights.any(axis=1).mean(),
        columns=columns,
    )


def exhibits(problem: Problem, rungs: Ints) -> list[Exhibit]:
    return [_patterns(problem, rungs), _generalized(problem, rungs), _lost(problem, rungs)]


def _patterns(problem: Problem, rungs: Ints) -> Exhibit:
    options, feet, rows = problem.options, problem.ladders.feet, []
    near = problem.at(NEAR * options.support, options.growth)
    for name, view in zip(VIEWS, problem.views, strict=False):
        found = [problem.patterns(feet, view), problem.patterns(rungs, view)]
        found.append(near.patterns(rungs, view))
        rows.append([name, *(f"{len(patterns):,}" for patterns in found)])
    return Exhibit(
        title="Emerging patterns",
        basis="measured",
        text=[
            f"These hold {100 * options.support:g}% of a class or more, at a growth rate of "
            f"{options.growth:g} or more. Generalized labels count as items, and so does being "
            "generalized. The last column is what a recipient finds at a slightly lower support."
        ],
        header=["Rows", "Original", "Release", f"Release, at {100 * near.options.support:.3g}%"],
        rows=rows,
    )


def _generalized(problem: Problem, rungs: Ints) -> Exhibit:
    heights = problem.ladders.height[rungs]
    counts = {"Cells generalized": (heights > 0).sum(axis=0), "To the root": (heights == 1).sum(0)}
    return Exhibit(
        title="Generalized cells",
        basis="measured",
        header=["Column", *counts],
        rows=[
            [problem.ladders.names[column], *(f"{n[column]:,}" for n in counts.values())]
            for column in problem.ladders.movable
        ],
    )


def _lost(problem: Problem, rungs: Ints) -> Exhibit:
    distance, size = problem.distance, len(rungs)
    before, after, itemsets = distance.itemsets.counts, distance.counts(rungs), distance.itemsets
    lost = [index for index in np.argsort(-before, kind="stable") if after[index] < distance.least]
    items = itemsets.tuples()
    return Exhibit(
        title="Frequent itemsets lost",
        basis="measured",
        text=[
            f"Of the {len(itemsets):,} itemsets that {100 * problem.options.frequent:g}% of the "
            f"rows hold, {len(lost):,} are no longer frequent. The recoding distance is "
            f"{problem.outcome(rungs).distance:.1f}.",
            *["`hideflow patterns --lost-in RELEASE` lists them with their values."] * bool(lost),
        ],
        header=["Columns", "Support before", "Support after"] if lost else [],
        rows=[
            [
                _columns(problem.ladders, items[i]),
                f"{before[i] / size:.1%}",
                f"{after[i] / size:.1%}",
            ]
            for i in lost[:LISTED]
        ],
    )


def _columns(ladders: Ladders, items: tuple[int, ...]) -> str:
    return ", ".join(ladders.names[ladders.column_of[item]] for item in items)
