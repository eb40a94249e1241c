"""What the models see of a tuple."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import polygamma

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.estimate.counts import model_strength
from hideflow.estimate.linear import RIDGE
from hideflow.solve.problem import deterministic
from hideflow.sources.values import as_text, try_numbers
from hideflow.table.column import Column
from hideflow.table.tally import count_pairs

RARE_CATEGORY_ROWS = 30
RARE_COLUMN_SHARE = 0.05
MANY_CATEGORIES = 50
MAX_SCALE = 5.0
MAX_STEPS = 16
ID_STEPS = 32
ID_CHARACTERS = 8  # from each end
# Smaller features are penalized more. Along a number line, steps should do most of the work.
ORDERED_SCALE = 0.5
STEP_SCALE = 0.6


def design_matrix(columns: list[Column], tuples: Ints, labels: Ints) -> SparseMatrix:
    """A row for each tuple of codes: which category it has, and which thresholds it reaches.

    A code of -1, for a value that the table no longer has, gives no features.
    """
    tables = [sparse.csr_array(np.ones((1, 1))), *(features_by_code(c, labels) for c in columns)]
    codes = np.column_stack([np.zeros(len(tuples), np.int64), tuples])
    known, firsts = codes >= 0, np.cumsum([0, *(table.shape[0] for table in tables)])
    starts = np.append(0, np.cumsum(known.sum(axis=1)))
    layout = np.ones(starts[-1]), (codes + firsts[:-1])[known], starts
    indicators = sparse.csr_array(layout, (len(tuples), firsts[-1]))
    return sparse.csr_array(indicators @ sparse.block_diag(tables, format="csr"))


def features_by_code(column: Column, labels: Ints) -> SparseMatrix:
    placed = ~np.isnan(column.positions)
    ordered = placed.sum() >= 3
    scales = np.maximum(
        np.where(placed & ordered, ORDERED_SCALE, 1), _scale_of_rare(column, labels)
    )
    places = np.arange(column.size + 1)
    indicators: SparseMatrix = sparse.csr_array((scales.astype(float), places[:-1], places))
    if not ordered:
        return indicators
    steps = step_features(column.positions, column.positions[column.codes], MAX_STEPS)
    return sparse.csr_array(sparse.hstack([indicators, STEP_SCALE * steps], format="csr"))


def _scale_of_rare(column: Column, labels: Ints) -> float:
    """How far to widen the prior of a column that consists of rare categories, such as postcodes.

    No one category shows its effect, but together they show how large such effects are. The
    models, and the margin for what they cannot learn, both need to know.
    """
    counts = count_pairs(column.codes, labels, (column.size, int(labels.max()) + 1))
    rare = counts[counts.sum(axis=1) < RARE_CATEGORY_ROWS]
    if rare.sum() < RARE_COLUMN_SHARE * len(labels) or len(rare) < MANY_CATEGORIES:
        return 0.0
    prior = counts.sum(axis=0) / len(labels)
    strength = model_strength(rare, np.broadcast_to(prior, rare.shape))
    variance = prior @ polygamma(1, strength * np.maximum(prior, 0.1))  # of a Dirichlet's logits
    return float(min(np.sqrt(variance * RIDGE), MAX_SCALE))


def step_features(positions: Floats, population: Floats, most: int) -> SparseMatrix:
    """For thresholds at the population's quantiles, which lie between a position and the median."""
    quantiles = np.nanquantile(population, np.arange(1, most) / most, method="lower")
    median = quantiles[len(quantiles) // 2]
    lows, highs = (
        np.unique(quantiles[quantiles <= median]),
        np.unique(quantiles[quantiles >= median]),
    )
    steps = np.hstack([positions[:, None] < lows, positions[:, None] > highs])
    return sparse.csr_array(steps.astype(float))


def id_features(ids: pa.Array) -> SparseMatrix:
    """An id can tell through its rank, as a number or as text, or through one of its characters."""
    text = as_text(ids)
    ranks = (try_numbers(text, "number")[0], pc.rank(text).to_numpy().astype(float))
    parts = [step_features(r, r, ID_STEPS) for r in ranks if np.isfinite(r).any()]
    for place in range(-ID_CHARACTERS, ID_CHARACTERS):
        characters = pc.utf8_slice_codeunits(text, place, place + 1 or None).dictionary_encode()
        parts.append(deterministic(characters.indices.to_numpy().astype(np.int64)))
    return sparse.csr_array(sparse.hstack(parts, format="csr"))
