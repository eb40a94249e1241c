"""What the models see of a tuple."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.solve.problem import deterministic
from hideflow.sources.values import as_text, try_numbers
from hideflow.table.column import Column

MIN_CATEGORY_ROWS = 3
MAX_STEPS = 16
ID_STEPS = 32
ID_CHARACTERS = 8  # from each end
# Smaller features are penalized more. Along a number line, steps should do most of the work.
ORDERED_SCALE = 0.5
STEP_SCALE = 0.6


def design_matrix(columns: list[Column], tuples: Ints) -> SparseMatrix:
    """A row for each tuple of codes: which category it has, and which thresholds it reaches.

    A code of -1, for a value that the table no longer has, gives no features.
    """
    parts = [_or_none(features_by_code(column))[tuples[:, j]] for j, column in enumerate(columns)]
    return sparse.hstack([sparse.csr_array(np.ones((len(tuples), 1))), *parts], format="csr")


def _or_none(features: SparseMatrix) -> SparseMatrix:
    return sparse.vstack([features, sparse.csr_array((1, features.shape[1]))], format="csr")


def features_by_code(column: Column) -> SparseMatrix:
    common = np.bincount(column.codes) >= MIN_CATEGORY_ROWS
    indicators = sparse.eye_array(column.size, format="csr")[:, common]
    placed = ~np.isnan(column.positions)
    if placed.sum() < 3:
        return sparse.csr_array(indicators)
    steps = step_features(column.positions, column.positions[column.codes], MAX_STEPS)
    scaled = indicators.multiply(np.where(placed, ORDERED_SCALE, 1)[:, None])
    return sparse.csr_array(sparse.hstack([scaled, STEP_SCALE * steps], format="csr"))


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
