"""Choosing subspaces: by cliques of dependent pairs, or level by level as the paper does."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import one_blas_thread
from hideflow.errors import InputError
from hideflow.subspaces.diversity import Diversity, Subspace
from hideflow.subspaces.pairs import TAIL, pair_gains, surprise

Method = Literal["cliques", "levelwise"]
MAX_COLUMNS = 5_000
MAX_ROWS = 10_000  # a larger table is sampled
MIN_ROWS = 50
MAX_DIMENSIONS = 10
BEAM = 100
FALSE_NEIGHBOURS = 0.5  # that chance may give a column
FALSE_PAIRS = 0.05  # that chance may leave in the result


def search(
    values: Floats,
    categorical: Flags | None = None,
    *,
    method: Method = "cliques",
    beam: int = BEAM,
) -> list[Subspace]:
    """The subspaces, by falling AMI. `values` has NaN for missing, and any numbers for categories.

    The levelwise method keeps the `beam` best subspaces of each size.
    """
    rows, columns = values.shape
    check_shape(rows, columns)
    values = values[sampled(rows)]
    with one_blas_thread():
        kinds = np.zeros(columns, bool) if categorical is None else categorical
        diversity = Diversity(values, kinds)
        gains = pair_gains(diversity.coarse)
        if method == "levelwise":
            return _ranked(list(_levelwise(diversity, gains, beam)))
        cliques = _cliques(surprise(diversity.coarse, gains))
        return list(_uncovered(_ranked([diversity.measure(clique) for clique in cliques])))


def sampled(rows: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(rows)[:MAX_ROWS])


def check_shape(rows: int, columns: int) -> None:
    if not 2 <= columns <= MAX_COLUMNS or rows < MIN_ROWS:
        raise InputError(
            f"The search takes 2 to {MAX_COLUMNS:,} columns and at least {MIN_ROWS} rows, and this "
            f"table has {columns:,} and {rows:,}. Choose other columns, or add rows."
        )


def _ranked(found: list[Subspace]) -> list[Subspace]:
    return sorted(found, key=lambda subspace: -subspace.ami)


def _levelwise(diversity: Diversity, gains: Floats, beam: int) -> Iterator[Subspace]:
    """A candidate counts only if all its subspaces of one column fewer were kept."""
    first, second = np.triu_indices(len(gains), 1)
    best = np.argsort(-np.maximum(gains, gains.T)[first, second], kind="stable")[:beam]
    candidates = set(map(tuple, np.column_stack([first, second])[best].tolist()))
    for size in range(2, MAX_DIMENSIONS + 1):
        level = _ranked([diversity.measure(columns) for columns in sorted(candidates)])[:beam]
        yield from level
        kept = {tuple(sorted(subspace.columns)) for subspace in level}
        joined = {(*a, b[-1]) for a, b in combinations(sorted(kept), 2) if a[:-1] == b[:-1]}
        candidates = {c for c in joined if kept.issuperset(combinations(c, size))}


def _cliques(surprises: Floats) -> Iterator[list[int]]:
    """Maximal cliques, grown from the surest pairs. Listing all could take exponential time."""
    count = len(surprises)
    linked = surprises > -np.log(min(TAIL, FALSE_NEIGHBOURS / count))
    sure = surprises > np.log(count * (count - 1) / 2 / FALSE_PAIRS)
    pairs = np.argwhere(np.triu(linked, 1))
    covered = np.zeros(count, bool)
    for a, b in pairs[np.argsort(-surprises[pairs[:, 0], pairs[:, 1]], kind="stable")].tolist():
        if covered[a] and covered[b]:
            continue
        clique = [a, b]
        while len(clique) < MAX_DIMENSIONS and (common := linked[clique].all(axis=0)).any():
            clique.append(int(np.argmax(surprises[clique].min(axis=0) * common)))
        if len(clique) > 2 or sure[a, b]:
            covered[clique] = True
            yield clique


def _uncovered(ranked: list[Subspace]) -> Iterator[Subspace]:
    """Without those whose columns all lie in better ones."""
    covered: set[int] = set()
    for subspace in ranked:
        if not covered.issuperset(subspace.columns):
            covered.update(subspace.columns)
            yield subspace
