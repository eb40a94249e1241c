"""Gradient-boosted trees, grown for all folds in step.

The trees are those of Chen and Guestrin's "XGBoost: A Scalable Tree Boosting System". They are
grown here, on counts of tuples, because an audit fits dozens of small forests, and that library's
import and set-up took several times as long as the growing.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hideflow.arrays import Flags, Floats, Ints, SparseMatrix
from hideflow.compiled import kernel, workers
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.sources.coded import Indices

ROUNDS_PER_CHECK = 4
MAX_CHECKS = 100
PATIENCE = 3
LEAST_GAIN = 5e-5  # nats for each row
RATE = 0.2
DAMPING = 10.0
LEAST_CURVATURE = 2.0  # in a leaf
MAX_BINS = 256
# The loss's slope is the real part and its curvature the imaginary, so one addition sums both.
Slopes = NDArray[np.complex128]
Places = NDArray[np.uint32]


class Binned(NamedTuple):
    """A design with each entry replaced by the number of its bin, counted through all features."""

    starts: Ints  # of each row's entries
    bins: Places
    member_starts: Ints  # of each bin's rows
    members: Places
    firsts: Ints  # each feature's first bin, and then the number of bins


def boost(sample: Sample, base: Floats, depth: int, hurdle: float = 1e-6) -> Floats:
    """What trees add to the `base` logits, by fold, symbol and label.

    All folds stop at one round. Letting each stop where its own held-out rows look best
    would flatter the model, by much on a small table. A split must gain more than `hurdle`,
    on the scale of χ².
    """
    best, added = 0, np.zeros(base.shape)
    if not sample.tally.any(axis=(1, 2)).all():
        return added
    design, logits = _binned(sample.design), np.array(base, order="C")

    def grow(fold: int, rounds: int = ROUNDS_PER_CHECK) -> float:
        for _ in range(rounds):
            _add_trees(design, logits[fold], sample.total, sample.tally[fold], depth, hurdle)
        return _loss(logits[fold], sample.tally[fold])

    least = sum(grow(fold, 0) for fold in range(FOLDS))
    with ThreadPoolExecutor(workers()) as pool:
        for check in range(1, MAX_CHECKS + 1):
            loss = sum(pool.map(grow, range(FOLDS)))
            if loss < least - LEAST_GAIN * len(sample.labels):
                best, least = check, loss
                np.subtract(logits, base, out=added)
            if check - best >= PATIENCE:
                break
    return added


def _binned(design: SparseMatrix) -> Binned:
    design = _sparser(design)
    numbered = np.arange(design.nnz), design.indices, design.indptr
    places = sparse.csr_array(numbered, design.shape).tocsc()
    within, sizes = np.zeros(design.nnz, np.uint32), np.ones(design.shape[1], np.int64)
    for feature in np.flatnonzero(_varies(design)):
        own = places.data[places.indptr[feature] : places.indptr[feature + 1]]
        values = design.data[own]
        cuts, ordered = np.unique(values)[1:], np.sort(values)
        if len(cuts) >= MAX_BINS:
            cuts = np.unique(ordered[np.arange(1, MAX_BINS) * len(own) // MAX_BINS])
        within[own], sizes[feature] = np.searchsorted(cuts, values, "right"), len(cuts) + 1
    firsts = np.append(0, np.cumsum(sizes))
    within += firsts.astype(np.uint32)[design.indices]
    by_bin = sparse.csr_array(
        (within, within, design.indptr), (design.shape[0], firsts[-1])
    ).tocsc()
    members = by_bin.indptr.astype(np.int64), by_bin.indices.astype(np.uint32)
    return Binned(design.indptr.astype(np.int64), within, *members, firsts)


def _sparser(design: SparseMatrix) -> SparseMatrix:
    """A yes-or-no feature splits rows as its opposite does, so the rarer of the two stands."""
    common = np.bincount(design.indices, minlength=design.shape[1]) > design.shape[0] / 2
    common &= ~_varies(design)
    opposites = sparse.csr_array(~design[:, common].astype(bool).toarray(), dtype=float)
    return sparse.csr_array(sparse.hstack([design[:, ~common], opposites], format="csr"))


def _varies(design: SparseMatrix) -> Flags:
    """For each feature, whether its entries differ."""
    some, varies = np.zeros(design.shape[1]), np.zeros(design.shape[1], bool)
    some[design.indices] = design.data
    varies[design.indices[design.data != some[design.indices]]] = True
    return varies


@kernel
def _loss(logits: Floats, counts: Indices) -> float:
    loss = 0.0
    for row in range(len(logits)):
        for label in range(logits.shape[1]):
            if counts[row, label]:
                odds = 0.0
                for other in range(logits.shape[1]):
                    odds += np.exp(min(logits[row, other] - logits[row, label], 500))
                loss += counts[row, label] * np.log(odds)
    return loss


@kernel
def _add_trees(
    design: Binned, logits: Floats, total: Indices, held: Indices, depth: int, hurdle: float
) -> None:
    """One for each label, fitted to the rows that are not `held` out. Two labels share one."""
    rows, labels = logits.shape
    chances, sizes, slopes = np.zeros((labels, rows)), np.zeros(rows), np.empty(rows, np.complex128)
    for row in range(rows):
        peak, mass = logits[row, 0], 0.0
        for label in range(labels):
            sizes[row] += total[row, label] - held[row, label]
            peak = max(peak, logits[row, label])
        for label in range(labels if sizes[row] else 0):
            chances[label, row] = np.exp(logits[row, label] - peak)
            mass += chances[label, row]
        for label in range(labels if sizes[row] else 0):
            chances[label, row] /= mass
    caution = 1.0 if labels == 2 else 2.0  # as all labels step at once
    for label in range(1 if labels == 2 else labels):
        for row in range(rows):
            expected = sizes[row] * chances[label, row]
            curvature = caution * expected * (1 - chances[label, row])
            slopes[row] = complex(total[row, label] - held[row, label] - expected, curvature)
        steps = _tree(design, slopes, depth, hurdle / caution)
        for row in range(rows):
            logits[row, label] += steps[row]


@kernel
def _tree(design: Binned, slopes: Slopes, depth: int, hurdle: float) -> Floats:
    """Each row's step. A node is a stretch of `rows`, and those still to split are on a stack."""
    rows, steps = np.arange(len(slopes)), np.empty(len(slopes))
    tallies = np.empty((depth + 1, design.firsts[-1]), np.complex128)
    inside = np.zeros(len(slopes), np.bool_)
    stack = [(0, len(rows), 0, slopes.sum())]
    _tally(tallies[0], design, slopes, rows)
    while stack:
        start, stop, level, whole = stack.pop()
        low = high = 0
        if level < depth and whole.imag >= 2 * LEAST_CURVATURE:
            low, high, part = _best_split(tallies[len(stack)], design.firsts, whole, hurdle)
        if low == high:
            for at in range(start, stop):
                steps[rows[at]] = RATE * whole.real / (whole.imag + DAMPING)
            continue
        members = design.members[design.member_starts[low] : design.member_starts[high]]
        middle = start + _partition(rows[start:stop], members, inside)
        larger, smaller = (start, middle, level + 1, part), (middle, stop, level + 1, whole - part)
        if middle - start < stop - middle:
            larger, smaller = smaller, larger
        if level + 1 < depth:  # the larger side's tally is what the smaller leaves of the node's
            own, other = tallies[len(stack)], tallies[len(stack) + 1]
            _tally(other, design, slopes, rows[smaller[0] : smaller[1]])
            for at in range(len(own)):
                own[at] -= other[at]
        stack.append(larger)
        stack.append(smaller)
    return steps


@kernel
def _tally(tally: Slopes, design: Binned, slopes: Slopes, rows: Ints) -> None:
    tally[:] = 0
    starts, bins = design.starts, design.bins
    for row in rows:
        slope = slopes[row]
        if slope != 0:
            own = bins[starts[row] : starts[row + 1]]
            for at in range(len(own)):
                tally[own[at]] += slope


@kernel
def _best_split(
    tally: Slopes, firsts: Ints, whole: complex, hurdle: float
) -> tuple[int, int, complex]:
    """The range of bins whose rows to set apart, and their sum. An empty range is no split.

    Rows with no entry for the feature can so go with either its low or its high values.
    """
    best, most = (0, 0, 0j), whole.real**2 / (whole.imag + DAMPING) + hurdle
    for feature in range(len(firsts) - 1):
        low, high, present = firsts[feature], firsts[feature + 1], 0j
        for at in range(low, high):
            present += tally[at]
            gain, cost = _worth(present, whole)
            if gain > most * cost:
                best, most = (low, at + 1, present), gain / cost
        for at in range(low + 1, high if whole.imag - present.imag > 1e-6 else 0):
            present -= tally[at - 1]
            gain, cost = _worth(present, whole)
            if gain > most * cost:
                best, most = (at, high, present), gain / cost
    return best


@kernel
def _worth(part: complex, whole: complex) -> tuple[float, float]:
    """Σ slope² / (curvature + DAMPING) over both sides, as a fraction, since dividing is slow."""
    rest = whole - part
    if min(part.imag, rest.imag) < LEAST_CURVATURE:
        return 0.0, 1.0
    ours, theirs = part.imag + DAMPING, rest.imag + DAMPING
    return part.real**2 * theirs + rest.real**2 * ours, ours * theirs


@kernel
def _partition(rows: Ints, members: Places, inside: Flags) -> int:
    """Moves the rows that are `members` to the front, and counts them. `inside` is scratch."""
    for at in range(len(members)):
        inside[members[at]] = True
    others, count = np.empty_like(rows), 0
    for at in range(len(rows)):
        row = rows[at]
        rows[count] = others[at - count] = row
        count += inside[row]
    for at in range(count, len(rows)):
        rows[at] = others[at - count]
    inside[:] = False
    return count
