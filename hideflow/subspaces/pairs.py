"""Every pair of columns at once: what each tells of the other, and whether chance explains it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel, workers
from hideflow.subspaces.levels import Levels, Small, total_entropy, xlogx_table

SHUFFLED_COLUMNS = 200
TAIL = 0.005


def pair_gains(levels: Levels, leading: int | None = None) -> Floats:
    """gains[a, b] = h(b) − h(b | a), with a's levels as the clusters.

    With `leading`, only for the pairs that include one of that many first columns.
    """
    columns, rows = levels.codes.shape
    gains, xlogx = np.zeros((columns, columns)), xlogx_table(rows)

    def scan(first: int) -> None:
        _scan(first, levels.codes, levels.widths, levels.ordered, xlogx, gains)

    with ThreadPoolExecutor(workers()) as pool:
        list(pool.map(scan, range(columns)[:leading]))
    return gains


def surprise(levels: Levels, gains: Floats) -> Floats:
    """For each pair, −log of the chance that shuffled columns would gain as much.

    The permutations give that chance down to 0.5%, and an exponential tail continues it.
    """
    random, count = np.random.default_rng(0), len(levels.codes)
    varying = np.flatnonzero(levels.widths.any(axis=1))
    if len(varying) < 2:
        return np.zeros((count, count))
    drawn = levels.take(np.resize(random.permutation(varying), SHUFFLED_COLUMNS))
    shuffled = Levels(random.permuted(drawn.codes, axis=1), drawn.widths, drawn.ordered)
    null = _standardized(shuffled, pair_gains(shuffled))
    null = np.sort(null[np.triu_indices(SHUFFLED_COLUMNS, 1)])
    found, start = _standardized(levels, gains), null[int((1 - TAIL) * len(null))]
    beyond = (found - start) / max(float(np.mean(null[null >= start] - start)), 1e-9)
    within = -np.log1p(-np.searchsorted(null, np.minimum(found, start)) / len(null))
    return np.asarray(within + np.maximum(beyond, 0))


def _standardized(levels: Levels, gains: Floats) -> Floats:
    """Under independence a gain is a weighted sum of χ² terms, whose mean and spread are known.

    Putting all pairs on that scale lets columns of any shape share one set of permutations.
    """
    rows, size = levels.codes.shape[1], levels.widths.shape[1]
    shares = np.array([np.bincount(codes, minlength=size) for codes in levels.codes]) / rows
    lower = np.tril(np.ones((size, size)))
    sets = np.where(np.arange(size)[:, None] < levels.ordered[:, None, None], lower, np.eye(size))
    both = np.einsum("cak,ck,cbk->cab", sets, shares, sets)
    each = np.einsum("caa->ca", both)
    scale = np.sqrt(levels.widths / np.maximum(each, 1e-12))
    spread = (both - each[:, :, None] * each[:, None]) * scale[:, :, None] * scale[:, None]
    freedom = (shares > 0).sum(axis=1, keepdims=True) - 1
    mean = np.maximum(freedom * np.einsum("caa->c", spread), 1e-12)
    relative = np.maximum(2 * freedom * (spread**2).sum(axis=(1, 2)), 1e-12) / (3 * mean) ** 2
    # Wilson and Hilferty's cube root makes it about normal.
    scores = (np.cbrt(np.maximum(2 * rows * gains, 0) / mean) - 1 + relative) / np.sqrt(relative)
    scores[(freedom == 0) | (freedom.T == 0) | np.eye(len(gains), dtype=bool)] = -10
    return np.asarray((scores + scores.T) / 2)


@kernel
def _scan(
    a: int, codes: Small, widths: Floats, ordered: Ints, xlogx: Floats, gains: Floats
) -> None:
    columns, rows = codes.shape
    size = widths.shape[1]
    offsets = codes[a].astype(np.uint32) * np.uint32(size)
    flat = np.zeros(size * size, np.int64)
    table = flat.reshape(size, size)
    for b in range(a + 1, columns):
        flat[:] = 0
        other = codes[b]
        for row in range(rows):
            flat[offsets[row] + other[row]] += 1
        left_a = left_b = 0.0
        for level in range(size):
            left_b += total_entropy(table[level], widths[b], ordered[b], xlogx)
            left_a += total_entropy(table[:, level], widths[a], ordered[a], xlogx)
        gains[a, b] = (1 - left_b / rows) * (left_b > 0 or widths[b].any())
        gains[b, a] = (1 - left_a / rows) * (left_a > 0 or widths[a].any())
