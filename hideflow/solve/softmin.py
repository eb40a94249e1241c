"""Loops over the edges. The mapping is W[x, y] ∝ exp(-cost(x, y) / temperature), where
cost(x, y) = d(x, y) + features[x] · prices[y].
"""

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.solve.scan import Codes

NEGLIGIBLE_EXPONENT = -18.0
SIGNIFICANT_SHARE = 1e-3


@kernel
def softmin(
    starts: Ints,
    outputs: Codes,
    distances: Floats,
    p_x: Floats,
    features: Floats,
    prices: Floats,
    temperature: float,
) -> tuple[Floats, Floats, float, float, float]:
    """W on each edge, Σ_x P(x) W[x, y] features[x], and the means of softmin, min and d."""
    chances = np.empty(len(outputs))
    received = np.zeros(prices.shape)
    soft = hard = distortion = 0.0
    for x in range(len(p_x)):
        best = 1e300
        for edge in range(starts[x], starts[x + 1]):
            cost, y = distances[edge], outputs[edge]
            for t in range(prices.shape[1]):
                cost += features[x, t] * prices[y, t]
            chances[edge] = cost
            best = min(best, cost)
        total = 0.0
        for edge in range(starts[x], starts[x + 1]):
            exponent = (best - chances[edge]) / temperature
            chances[edge] = np.exp(exponent) if exponent > NEGLIGIBLE_EXPONENT else 0.0
            total += chances[edge]
        hard += p_x[x] * best
        soft += p_x[x] * (best - temperature * np.log(total))
        for edge in range(starts[x], starts[x + 1]):
            if chances[edge] > 0:
                chances[edge] /= total
                mass, y = p_x[x] * chances[edge], outputs[edge]
                distortion += mass * distances[edge]
                for t in range(prices.shape[1]):
                    received[y, t] += mass * features[x, t]
    return chances, received, soft, hard, distortion


@kernel
def undecided(
    starts: Ints, outputs: Codes, chances: Floats, p_x: Floats, p_y: Floats
) -> tuple[Ints, Codes, Floats]:
    """The edges that carry curvature: those that matter to x or to y, where x has a choice."""
    kept_starts = np.zeros(len(starts), np.int64)
    kept_outputs = np.empty(len(outputs), np.int32)
    kept_chances = np.empty(len(outputs))
    size = 0
    for x in range(len(p_x)):
        total = 0.0
        for edge in range(starts[x], starts[x + 1]):
            chance, y = chances[edge], outputs[edge]
            if chance > SIGNIFICANT_SHARE or p_x[x] * chance > SIGNIFICANT_SHARE * p_y[y]:
                kept_outputs[size], kept_chances[size] = y, chance
                total += chance
                size += 1
        if size - kept_starts[x] < 2:
            size = kept_starts[x]
        for edge in range(kept_starts[x], size):
            kept_chances[edge] /= total
        kept_starts[x + 1] = size
    return kept_starts, kept_outputs[:size], kept_chances[:size]


@kernel
def covariance_times(
    starts: Ints, outputs: Codes, chances: Floats, p_x: Floats, features: Floats, change: Floats
) -> Floats:
    """Σ_x P(x) Cov_W(∂cost/∂prices) applied to a change of prices."""
    product = np.zeros(change.shape)
    moves = np.empty(len(change))
    for x in range(len(p_x)):
        first, mean = starts[x], 0.0
        for edge in range(first, starts[x + 1]):
            move, y = 0.0, outputs[edge]
            for t in range(change.shape[1]):
                move += features[x, t] * change[y, t]
            moves[edge - first] = move
            mean += chances[edge] * move
        for edge in range(first, starts[x + 1]):
            pull, y = p_x[x] * chances[edge] * (moves[edge - first] - mean), outputs[edge]
            for t in range(change.shape[1]):
                product[y, t] += pull * features[x, t]
    return product


@kernel
def covariance_diagonal(
    starts: Ints,
    outputs: Codes,
    chances: Floats,
    p_x: Floats,
    features: Floats,
    beliefs: Floats,
    surprises: Floats,
    categories: Ints,
    bars: int,
) -> tuple[Floats, Floats, Floats]:
    """Σ_x P(x) Var_W(∂cost/∂z) for z among v, β and μ (see the dual module)."""
    of_v, of_beta, of_mu = np.zeros(beliefs.shape), np.zeros(surprises.shape[1]), np.zeros(bars)
    in_bar = np.zeros(bars)
    for x in range(len(p_x)):
        for edge in range(starts[x], starts[x + 1]):
            chance, y = chances[edge], outputs[edge]
            for t in range(beliefs.shape[1]):
                of_v[y, t] += p_x[x] * chance * (1 - chance) * (features[x, t] - beliefs[y, t]) ** 2
            for j in range(categories.shape[1]):
                in_bar[categories[y, j]] += chance
        for edge in range(starts[x], starts[x + 1]):
            for j in range(categories.shape[1]):
                bar = categories[outputs[edge], j]
                of_mu[bar] += p_x[x] * in_bar[bar] * max(0.0, 1 - in_bar[bar])
                in_bar[bar] = 0.0
        for k in range(len(of_beta)):
            mean = square = 0.0
            for edge in range(starts[x], starts[x + 1]):
                surprise = surprises[outputs[edge], k]
                mean += chances[edge] * surprise
                square += chances[edge] * surprise * surprise
            of_beta[k] += p_x[x] * max(0.0, square - mean * mean)
    return of_v, of_beta, of_mu
