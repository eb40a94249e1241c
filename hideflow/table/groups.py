"""Moving the few released rows whose tuple too few others share.

The moves depend on released cells and on lots alone, never on a source row. So by the
data-processing inequality the file then tells no more than it did before.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags, Floats, Ints
from hideflow.solve.problem import Distance
from hideflow.sources.values import as_text
from hideflow.table.job import Job
from hideflow.table.tally import distinct_rows


def carried_counts(job: Job) -> Ints:
    """For each of the table's tuples, the rows that keep it from an earlier release."""
    table, carried = job.table, job.past.carried
    if carried is None:
        return np.zeros(len(table.tuples), np.int64)
    codes = _recognised(job, carried.filter(~job.past.drawn))
    kinds = distinct_rows(np.vstack([table.tuples, codes]) + 1)[1]
    own, theirs = np.split(kinds, [len(table.tuples)])
    return np.bincount(theirs, minlength=kinds.max() + 1)[own]


def regroup(job: Job, outputs: Ints) -> Ints:
    """Each row's symbol, with drawn rows moved until every group has the policy's least size."""
    least, drawn, distance = job.protection.isolation.group, job.past.drawn, job.table.distance
    if least == 1:
        return outputs
    moved, lots = outputs.copy(), job.uniforms("groups")[drawn]
    moved[drawn] = _Groups(distance, outputs[drawn], lots, carried_counts(job), least).settled()
    return moved


def with_carried_regrouped(job: Job) -> Job:
    """When rows have left, those of a group that is now too small join the nearest other one."""
    least, past = job.protection.isolation.group, job.past
    if least == 1 or past.carried is None or past.drawn.all():
        return job
    rows, kept = np.flatnonzero(~past.drawn), len(job.protection.keep)
    cells = past.carried.take(rows).select([*job.protection.keep, *job.protection.public])
    texts = [as_text(column).dictionary_encode(null_encoding="encode") for column in cells.columns]
    kinds, groups = distinct_rows(np.column_stack([np.asarray(t.indices, np.int64) for t in texts]))
    if np.bincount(groups).min() >= least:
        return job
    examples = np.unique(groups, return_index=True)[1]
    codes, blocks = _recognised(job, cells.take(examples)), distinct_rows(kinds[:, :kept])[1]
    costs = job.table.distance
    among = Distance.among(codes[:, kept:], costs.weights, costs.tables, blocks)
    nobody = np.zeros(len(kinds), np.int64)
    joined = _Groups(among, groups, np.zeros(len(rows)), nobody, least).settled(may_take=False)
    sources = np.arange(len(past.drawn))
    sources[rows] = rows[examples[joined]]
    return replace(job, past=replace(past, carried=past.carried.take(sources)))


def _recognised(job: Job, cells: pa.Table) -> Ints:
    return np.column_stack([column.recognise(cells[column.name]) for column in job.table.released])


class _Groups:
    def __init__(
        self, distance: Distance, groups: Ints, lots: Floats, fixed: Ints, least: int
    ) -> None:
        """`groups` has each movable row's output, and `fixed` counts each output's other rows."""
        self._distance, self._fixed, self._least = distance, fixed, least
        self._sizes = fixed + np.bincount(groups, minlength=len(fixed))
        self._used = np.flatnonzero(self._sizes)
        self._members: dict[int, list[int]] = {int(group): [] for group in self._used}
        for row in np.argsort(lots, kind="stable").tolist():
            self._members[groups[row]].append(row)
        self._groups = groups.copy()

    def settled(self, may_take: bool = True) -> Ints:
        """From the smallest up, a group joins its nearest or takes others' spare rows."""
        sizes = self._sizes
        short = np.flatnonzero((sizes > 0) & (sizes < self._least))
        for group in short[np.argsort(sizes[short], kind="stable")].tolist():
            if not 0 < sizes[group] < self._least:
                continue
            others, costs = self._neighbours(group)
            if not len(others):
                continue
            spare = np.clip(sizes[others] - self._least, 0, sizes[others] - self._fixed[others])
            need = self._least - sizes[group]
            taken = np.diff(np.minimum(np.cumsum(spare * may_take), need), prepend=0)
            enough = taken.sum() == need
            if self._fixed[group] or (enough and taken @ costs < sizes[group] * costs[0]):
                self._fill(group, others, taken)
            else:
                self._move(group, others[0], sizes[group])
        return self._groups

    def _neighbours(self, group: int) -> tuple[Ints, Floats]:
        """The other groups of its block, nearest first, and among equals the smallest."""
        blocks = self._distance.output_blocks
        low, high = np.searchsorted(blocks, [blocks[group], blocks[group] + 1])
        others = self._used[slice(*np.searchsorted(self._used, [low, high]))]
        others = others[(self._sizes[others] > 0) & (others != group)]
        costs = self._distance.between(np.array([group]), others)
        order = np.lexsort((np.minimum(self._sizes[others], self._least), costs))
        return others[order], costs[order]

    def _fill(self, group: int, others: Ints, taken: Ints) -> None:
        for other, count in zip(others[taken > 0], taken[taken > 0], strict=True):
            self._move(other, group, count)
        whole: Flags = self._fixed[others] == 0
        for other in others[whole]:
            if self._sizes[group] >= self._least:
                break
            self._move(other, group, self._sizes[other])

    def _move(self, source: int, target: int, count: int) -> None:
        rows = [self._members[source].pop() for _ in range(count)]
        self._members[target] += rows
        self._groups[rows] = target
        self._sizes[source] -= count
        self._sizes[target] += count
