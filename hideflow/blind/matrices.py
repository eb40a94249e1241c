"""OPT3 and OPT4 for callers who bring a distance of their own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hideflow.arrays import Floats
from hideflow.blind.channel import Channel
from hideflow.blind.column import Domain
from hideflow.blind.goal import Goal, Mapping, Solution
from hideflow.blind.marginal import MAX_EXACT, solve_matrix, solve_tuples
from hideflow.blind.prior_free import RecordChannel, solve_record
from hideflow.compiled import one_blas_thread
from hideflow.errors import InputError
from hideflow.solve.problem import Distance


def solve_marginal(
    p_x: ArrayLike,
    distance: ArrayLike | Distance,
    *,
    distortion: float | None = None,
    correlation: float | None = None,
    histograms: bool = False,
) -> Solution[Channel]:
    """min ρ²(X;Y) given E d(X,Y) ≤ distortion, or min E d(X,Y) given ρ(X;Y) ≤ correlation.

    `p_x` holds probabilities or counts, and `distance[x, y]` the cost of releasing y for x. With
    both budgets, distortion is minimized, and must come out within its own. `histograms` demands
    P(Y) = P(X), or with `hamming` the same of each column. The answer's `leakage` is ρ².

    >>> solution = solve_marginal([0.5, 0.5], [[0, 1], [1, 0]], distortion=0.2)
    >>> round(solution.leakage, 4)  # (1 - 2 * 0.2)²
    0.36
    """
    chances = _checked(p_x, "p_x", 1)
    costs = distance if isinstance(distance, Distance) else _checked(distance, "distance", 2)
    if len(chances) != len(costs.inputs if isinstance(costs, Distance) else costs):
        raise InputError("p_x and distance[x, y] must each have a place for each x.")
    if not chances.any():
        raise InputError("p_x has no x with a chance above 0.")
    chances, occurs = chances / chances.sum(), chances > 0

    def solved(goal: Goal) -> Solution[Channel]:
        if isinstance(costs, Distance) or histograms or max(costs.shape) > MAX_EXACT:
            return solve_tuples(chances, _among(costs, occurs.all()), goal, histograms=histograms)
        with one_blas_thread():
            found, floor = solve_matrix(chances[occurs], costs[occurs], goal)
        # An x that never occurs is drawn from P(Y), so it tells nothing if it does turn up.
        placed = np.zeros(costs.shape)
        placed[occurs] = found.matrix
        mapping = replace(Channel.of(placed), pool=chances @ placed)
        return Solution.above(floor, mapping, found.leakage, found.distortion)

    return _within(solved, distortion, correlation=correlation)


def solve_prior_free(
    distance: ArrayLike | Sequence[ArrayLike],
    *,
    distortion: float | None = None,
    leakage: float | None = None,
    correlation: float | None = None,
    weights: ArrayLike | None = None,
) -> Solution[RecordChannel]:
    """min η given E[d(x,Y)] ≤ distortion for every x, or the least such distortion given η.

    η is the most that ρ²(X;Y) can be under any P(X), and I(S;Y) ≤ η I(S;X) for every secret. So
    `leakage` limits η, and `correlation` its root. For a record of several columns, give a list
    of square distances, and perhaps `weights` for their mean. The answer's `leakage` is η.

    >>> solution = solve_prior_free(1 - np.eye(4), distortion=0.3)
    >>> round(solution.leakage, 4), round(solution.epsilon, 4)  # randomized response: ln 7
    (0.45, 1.9459)
    """
    listed: Any = distance
    is_list = isinstance(listed, Sequence | np.ndarray) and len(listed) and np.ndim(listed[0]) == 2
    tables = [_checked(table, "distance", 2) for table in (listed if is_list else [listed])]
    if len(tables) > 1 and not all(map(_is_square, tables)):
        raise InputError("Each column's distance must be square, with zeros on its diagonal.")
    shares = np.ones(len(tables)) if weights is None else _checked(weights, "weights", 1)
    if len(shares) != len(tables) or not shares.all():
        raise InputError("Give one weight above 0 for each column.")
    domains = [Domain(len(table), table) for table in tables]
    return _within(
        lambda goal: solve_record(domains, shares / shares.sum(), goal),
        distortion,
        leakage=leakage,
        correlation=correlation,
    )


def _within(
    solved: Callable[[Goal], Solution[Mapping]], distortion: float | None, **privacy: float | None
) -> Solution[Mapping]:
    given = {name: limit for name, limit in privacy.items() if limit is not None}
    if (distortion is None and not given) or not all(0 <= limit <= 1 for limit in given.values()):
        raise InputError(f"Give distortion, or {' or '.join(privacy)} from 0 to 1, or both.")
    if distortion is not None and not 0 <= distortion < np.inf:
        raise InputError("distortion must be finite, and at least 0.")
    if not given:
        return solved(Goal(distortion=distortion))
    found = solved(Goal(leakage=min(given.get("leakage", 1), given.get("correlation", 1) ** 2)))
    if distortion is not None and found.distortion > distortion:
        raise InputError(f"That much privacy needs a distortion of {found.distortion:.4g}.")
    return found


def _among(costs: Floats | Distance, all_occur: bool) -> Distance:
    if not all_occur or not (isinstance(costs, Distance) or _is_square(costs)):
        raise InputError(
            f"With hamming, histograms or over {MAX_EXACT} symbols, every x must occur, and the "
            "distance must be square with zeros on its diagonal."
        )
    return costs if isinstance(costs, Distance) else Distance.from_matrix(costs)


def _is_square(table: Floats) -> bool:
    return table.shape[0] == table.shape[1] and not table.diagonal().any()


def _checked(values: ArrayLike, name: str, dimensions: int) -> Floats:
    array = np.asarray(values, float)
    if array.ndim != dimensions or not array.size or not 0 <= array.min() <= array.max() < np.inf:
        shape = "vector" if dimensions == 1 else "matrix"
        raise InputError(f"{name} must be a {shape}, finite and not negative.")
    return array
