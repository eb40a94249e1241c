"""What the audit finds in a generalized table. It names columns, and never a value."""

from collections.abc import Iterator

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.attacks.results import ColumnCost, Cost
from hideflow.guarantee import Check, Exhibit
from hideflow.mining.itemsets import Itemsets
from hideflow.patterns.problem import Problem
from hideflow.patterns.taxonomy import Taxonomy

LISTED = 50
NEAR = 0.9
VIEWS = ("file", "new rows")


def checks(problem: Problem, nodes: Ints, truthful: Flags) -> Iterator[Check]:
    # A row that was released before may have been edited since.
    false = np.argwhere(~truthful & problem.free[:, None])
    yield Check(
        name="truthful",
        verdict="fail" if len(false) else "pass",
        reason=f"Column {problem.taxonomy.names[false[0, 1]]!r} shows, for row {false[0, 0] + 1}, "
        f"neither the true value nor an ancestor of it ({len(false):,} such cells in all)."
        if len(false)
        else "Every cell drawn is the true value or an ancestor of it.",
    )
    for name, view in zip(VIEWS, problem.views, strict=False):
        left = problem.patterns(nodes, view)
        yield Check(
            name=f"patterns in the {name}",
            verdict="fail" if len(left) else "pass",
            reason=f"Emerging patterns remain in the {name} ({len(left):,}). {_why(problem, left)}"
            if len(left)
            else f"No emerging pattern remains in the {name}.",
        )


def _why(problem: Problem, left: Itemsets) -> str:
    taxonomy = problem.taxonomy
    columns = taxonomy.column_of[left.items]
    movable = np.isin(columns, [*taxonomy.movable, -1]) & (left.items >= 0)
    if len(kept := left.take(np.flatnonzero(~movable.any(axis=1)))):
        names = _columns(taxonomy, kept.tuples()[kept.lengths.argmin()])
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


def cost(problem: Problem, nodes: Ints, weights: list[float]) -> Cost:
    """A cell's distance is the share of the way to the root that it has climbed."""
    taxonomy, columns = problem.taxonomy, []
    heights = taxonomy.height[nodes[:, taxonomy.movable]]
    for column, climbed in zip(taxonomy.movable, heights.T, strict=True):
        before, after = (
            np.bincount(taxonomy.item[cells[:, column]], minlength=taxonomy.item_count)
            for cells in (taxonomy.leaves, nodes)
        )
        columns.append(
            ColumnCost(
                column=taxonomy.names[column],
                changed=(climbed > 0).mean(),
                histogram_shift=np.abs(before - after).sum() / 2 / len(nodes),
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


def exhibits(problem: Problem, nodes: Ints) -> list[Exhibit]:
    return [_patterns(problem, nodes), _generalized(problem, nodes), _lost(problem, nodes)]


def _patterns(problem: Problem, nodes: Ints) -> Exhibit:
    options, leaves, rows = problem.options, problem.taxonomy.leaves, []
    near = problem.at(NEAR * options.support, options.growth)
    for name, view in zip(VIEWS, problem.views, strict=False):
        found = [problem.patterns(leaves, view), problem.patterns(nodes, view)]
        found.append(near.patterns(nodes, view))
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


def _generalized(problem: Problem, nodes: Ints) -> Exhibit:
    heights = problem.taxonomy.height[nodes]
    counts = {"Cells generalized": (heights > 0).sum(axis=0), "To the root": (heights == 1).sum(0)}
    return Exhibit(
        title="Generalized cells",
        basis="measured",
        header=["Column", *counts],
        rows=[
            [problem.taxonomy.names[column], *(f"{n[column]:,}" for n in counts.values())]
            for column in problem.taxonomy.movable
        ],
    )


def _lost(problem: Problem, nodes: Ints) -> Exhibit:
    distance, size = problem.distance, len(nodes)
    before, after, itemsets = distance.itemsets.counts, distance.counts(nodes), distance.itemsets
    lost = [index for index in np.argsort(-before, kind="stable") if after[index] < distance.least]
    items = itemsets.tuples()
    return Exhibit(
        title="Frequent itemsets lost",
        basis="measured",
        text=[
            f"Of the {len(itemsets):,} itemsets that {100 * problem.options.frequent:g}% of the "
            f"rows hold, {len(lost):,} are no longer frequent. The recoding distance is "
            f"{problem.outcome(nodes).distance:.1f}.",
            *["`hideflow patterns --lost-in RELEASE` lists them with their values."] * bool(lost),
        ],
        header=["Columns", "Support before", "Support after"] if lost else [],
        rows=[
            [
                _columns(problem.taxonomy, items[i]),
                f"{before[i] / size:.1%}",
                f"{after[i] / size:.1%}",
            ]
            for i in lost[:LISTED]
        ],
    )


def _columns(taxonomy: Taxonomy, items: tuple[int, ...]) -> str:
    return ", ".join(taxonomy.names[taxonomy.column_of[item]] for item in items)
