"""Pairs of columns read cell by cell, for patterns too fine for yes-or-no splits."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel, workers
from hideflow.estimate.pairs import Singles
from hideflow.subspaces.levels import Small
from hideflow.table.encoded import Encoded
from hideflow.table.tally import distinct_rows
from hideflow.wide.additive import truths, weighed
from hideflow.wide.reading import nats_in
from hideflow.wide.screen import CAUTION, Screen, add_votes, whitened

MAX_WORK = 200_000_000  # pairs times rows times the errors of a row
ENOUGH_ROWS = 4000  # if not all pairs can be read in this many, a quicker look makes a shortlist
SHORTLIST = 1000
QUICK_WORK = 2_000_000_000  # pairs times rows
QUICK_ROWS = 1000, 20_000
LANES, LANE_BITS = 3, 16
STEPS = 4  # to a standard deviation, when errors are rounded
MOST_PAIRS = 10
NOTABLE = 0.01


def telling_pairs(table: Encoded, codes: Ints, chances: Floats) -> Ints:
    """Those whose cells explain the errors of these chances, best first.

    Two columns of two values are left to the splits.
    """
    errors, order = (
        whitened(table.labels, chances),
        np.random.default_rng(0).permutation(table.rows),
    )
    sizes = np.array([column.size for column in table.released])
    pairs = np.argwhere(np.triu(np.outer(sizes, sizes) > 4, 1))
    if not len(pairs):
        return pairs
    bar = np.sqrt(2 * np.log(len(pairs) + 1)) + CAUTION
    work = len(pairs) * errors.shape[1] * min(ENOUGH_ROWS, table.rows)
    if len(pairs) > SHORTLIST and work > MAX_WORK:
        rows = order[: np.clip(QUICK_WORK // len(pairs), *QUICK_ROWS)]
        scores = _quick_scores(codes[rows], _sketch(table, chances)[rows], sizes)
        pairs = pairs[np.sort(np.argpartition(-scores[*pairs.T], SHORTLIST)[:SHORTLIST])]
    rows = order[: max(MAX_WORK // (len(pairs) * errors.shape[1]), QUICK_ROWS[0])]
    codes, errors, persons = codes[rows], errors[rows], table.persons[rows]
    found = [
        cells_of(codes, part).excess(errors, persons).scores
        for part in np.array_split(pairs, -(-len(pairs) // len(sizes)))
    ]
    scores = np.concatenate(found)
    best = np.argsort(-scores, kind="stable")[:MOST_PAIRS]
    return np.asarray(pairs[best[scores[best] > bar]])


def notable_pairs(table: Encoded, codes: Ints, chances: Floats) -> Ints:
    """The telling pairs that, in all rows, could add a notable share of some secret."""
    if not len(pairs := telling_pairs(table, codes, chances)):
        return pairs
    errors, persons = whitened(table.labels, chances), table.persons
    nats = cells_of(codes, pairs).excess(errors, persons).nats
    return np.asarray(pairs[nats > NOTABLE * min(map(nats_in, truths(table)))])


def cells_of(codes: Ints, pairs: Ints) -> Screen:
    """Each pair as one column."""
    first, second = (codes[:, side].astype(np.int64) + 1 for side in pairs.T)
    # Folding bounds the table of two columns that both have many values.
    return Screen([], (first * (second.max(axis=0) + 1) + second) % (2 * len(codes) + 1))


def merged(first: Ints, second: Ints) -> Ints:
    """The pairs of both, each once and in their order."""
    both = np.vstack([first, second])
    return np.asarray(both[np.sort(np.unique(both, axis=0, return_index=True)[1])])


def with_cells(
    table: Encoded,
    codes: Ints,
    chances: Floats,
    pairs: Ints,
    folds: Ints,
    original: tuple[Ints, Floats] | None = None,
) -> Floats:
    """The chances, corrected by the rows of other folds that share a cell of these pairs.

    With the `original` codes and chances, its rows vote too. They know a cell far better.
    """
    logits = np.log(chances + 1e-9)
    parts = [logits - logits.mean(axis=0)]
    for voters, expected in [(codes, chances), *([original] if original else [])]:
        errors = np.eye(expected.shape[1])[table.labels] - expected
        errors /= np.maximum(expected.mean(axis=0), 0.01)
        # The rows to guess follow the voters, and have no say.
        errors = np.vstack([errors, np.zeros_like(errors)])
        cells = [distinct_rows(np.vstack([voters[:, pair], codes[:, pair]]))[1] for pair in pairs]
        add_votes(votes := np.zeros_like(errors), np.array(cells), np.tile(folds, 2), errors)
        parts.append(votes[table.rows :])
    return weighed(table.labels, parts)


def _sketch(table: Encoded, chances: Floats) -> Ints:
    """The private columns' errors in a few random directions, as small whole numbers."""
    parts = [
        whitened(truth, secret.chances(chances))
        for truth, secret in zip(truths(table), table.secrets, strict=False)
    ]
    errors = np.hstack(parts)
    spreads, axes = np.linalg.eigh(errors.T @ errors / len(errors))
    errors = errors @ axes[:, spreads > spreads[-1] / 100]
    width = errors.shape[1]
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0][:, :LANES]
    mixed = errors @ directions
    return np.asarray(np.clip(STEPS * mixed / mixed.std(), -5 * STEPS, 5 * STEPS).round(), np.int64)


def _quick_scores(codes: Ints, errors: Ints, sizes: Ints) -> Singles:
    """A χ² score for every pair. A count and all the errors share a word, so a row is one sum."""
    words = 1 + errors @ (1 << LANE_BITS * np.arange(1, errors.shape[1] + 1))
    scores = np.zeros((len(sizes), len(sizes)), np.float32)
    folded = np.ascontiguousarray((codes.T + 1).astype(np.uint8))
    level = float((errors**2).sum() / len(errors))
    scan = partial(_scan, folded, np.minimum(sizes + 1, 256), words, level, scores)
    with ThreadPoolExecutor(workers()) as pool:
        list(pool.map(scan, range(len(sizes))))
    return scores


@kernel
def _scan(codes: Small, sizes: Ints, words: Ints, level: float, scores: Singles, a: int) -> None:
    sums, own = np.zeros(256 * sizes[a], np.int64), codes[a]
    size, half = np.uint32(sizes[a]), 1 << LANE_BITS - 1
    for b in range(a + 1, len(codes)):
        other, cells = codes[b], sizes[a] * sizes[b]
        if (sizes[a] - 1) * (sizes[b] - 1) <= 4:
            continue
        for row in range(len(words)):
            sums[np.uint32(other[row] * size + own[row])] += words[row]
        total, shared = 0.0, 0
        for at in range(min(cells, len(words))):
            cell = at if cells <= len(words) else np.int64(other[at] * size + own[at])
            word, sums[cell] = sums[cell], 0
            count, square = word & (2 * half - 1), 0
            if count:
                for _ in range(LANES):
                    word = (word + half) >> LANE_BITS
                    square += (((word + half) & (2 * half - 1)) - half) ** 2
                total += square / count - level
                shared += count > 1
        scores[a, b] = total / np.sqrt(shared + 1)
