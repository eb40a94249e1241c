"""The attacker wants the true numbers back, and filters the release to get them.

An error is ‖guess − truth‖ / ‖truth‖ with every column in standard units: 0 is an exact copy,
and 1 is no better than guessing each column's mean.
"""

from collections.abc import Sequence

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.attacks.results import Interval, Reconstruction, Recovery
from hideflow.attacks.scoring.scores import Z
from hideflow.compiled import one_blas_thread
from hideflow.numeric.filters import Filters, Original
from hideflow.numeric.moments import filled


def reconstruct(
    original: Floats,
    released: Floats,
    noise: Floats | None = None,
    persons: Ints | None = None,
    *,
    names: Sequence[str] | None = None,
    clues: Floats | None = None,
) -> tuple[Reconstruction | None, Floats]:
    """Every attacker's error, and the strongest one's guess at `original`.

    The matrices have the same rows and columns, with NaN for missing; the guess is missing
    where the release is. `noise` is the noise's covariance in the columns' own units, `persons`
    numbers each row's person from 0, and `clues` holds anything else that a recipient sees of
    each row. There is no result where no column varies.
    """
    known = Original(original, persons)
    if not known.units.spread.any():
        return None, released
    return attack(known, released, noise, names=names, clues=clues)


def attack(
    original: Original,
    released: Floats,
    noise: Floats | None = None,
    *,
    names: Sequence[str] | None = None,
    clues: Floats | None = None,
    scored: Flags | None = None,
) -> tuple[Reconstruction, Floats]:
    """As `reconstruct`, for one of many releases of a table. Only `scored` rows count."""
    with one_blas_thread():
        filters = Filters(original, released, noise, clues)
        errors, by_column, guess = _score(filters, scored)
        best = min(errors, key=lambda name: errors[name].value)
        if best != [*errors][-1]:
            guess = np.vstack([filters.guesses(rows)[best] for rows in filters.blocks])
        filtered = original.units.natural(guess)
        filtered[~np.isfinite(released)] = np.nan
        found = []
        for name, error in errors.items():
            k, low, high = filters.facts(name) if scored is None else (None, None, None)
            found.append(
                Recovery(attacker=name, error=error, k=k, lower_bound=low, upper_bound=high)
            )
    varying = [names[int(j)] if names else str(j) for j in np.flatnonzero(original.units.spread)]
    result = Reconstruction(
        attackers=found,
        noise_known=noise is not None,
        noise_level=np.sqrt(np.diag(filters.spectrum.noise).mean()),
        columns=dict(zip(varying, by_column[best], strict=True)),
    )
    return result, filtered


def _score(
    filters: Filters, scored: Flags | None
) -> tuple[dict[str, Interval], dict[str, Floats], Floats]:
    """Each filter's error, overall and by column, and the last one's guess: usually the best."""
    persons = filters.original.persons
    by_row: dict[str, Floats] = {}
    by_column: dict[str, Floats] = {}
    last = np.empty((len(persons), len(filters.gappy)))
    for rows in filters.blocks:
        truth, guesses = filters.original.truth(rows), filters.guesses(rows)
        last[rows] = [*guesses.values()][-1]
        if scored is not None:
            truth[~scored[rows]] = np.nan
        for name, guess in (guesses | {"mean": np.zeros(1)}).items():
            squares = filled(guess - truth) ** 2
            by_row.setdefault(name, np.zeros(len(persons)))[rows] = squares.sum(axis=1)
            by_column[name] = by_column.get(name, 0) + squares.sum(axis=0)
    sizes, totals = by_row.pop("mean"), by_column.pop("mean")
    errors = {name: _interval(squares, sizes, persons) for name, squares in by_row.items()}
    ratios = {
        name: np.divide(sums, totals, out=np.ones_like(sums), where=totals > 0)
        for name, sums in by_column.items()
    }
    return errors, {name: np.sqrt(ratio) for name, ratio in ratios.items()}, last


def _interval(squares: Floats, sizes: Floats, persons: Ints) -> Interval:
    """By the delta method for a ratio. One person's rows count as one observation."""
    ratio = squares.sum() / sizes.sum()
    reach = Z * np.linalg.norm(np.bincount(persons, squares - ratio * sizes)) / sizes.sum()
    value, low, high = np.sqrt([ratio, max(ratio - reach, 0), ratio + reach])
    return Interval(value=value, low=low, high=high)
