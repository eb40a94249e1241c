"""η, the most that ρ² can be under any P(X), and the ε of local differential privacy.

η is the largest Le Cam divergence between two rows P and Q of the mapping: over β in [0, 1],
of 1 − Σ_y P Q / (β P + (1 − β) Q), which is concave in β and convex in the mapping.
"""

import numpy as np

from hideflow.arrays import Floats
from hideflow.compiled import kernel

EDGE = 1e-12
MAX_STEPS = 100


def contraction(matrix: Floats) -> float:
    """η, rounded up by whatever the search over β leaves open."""
    betas = np.full((len(matrix), len(matrix)), 0.5)
    return float(np.clip(divergences(np.ascontiguousarray(matrix), betas, 1e-13).max(), 0, 1))


def local_epsilon(matrix: Floats) -> float:
    """The largest ln P(y|x) / P(y|x')."""
    used = matrix[:, matrix.any(axis=0)]
    return float(np.log(used.max(axis=0) / used.min(axis=0)).max()) if used.all() else np.inf


@kernel
def divergences(matrix: Floats, betas: Floats, tolerance: float) -> Floats:
    """An upper limit for each pair of rows, below the diagonal. `betas` is updated in place."""
    found = np.zeros_like(betas)
    for x in range(len(matrix)):
        for other in range(x):
            beta, low, high = betas[x, other], 0.0, 1.0
            for _ in range(MAX_STEPS):
                overlap = slope = bend = 0.0
                for y in range(matrix.shape[1]):
                    p, q = matrix[x, y], matrix[other, y]
                    inverse = 1 / (beta * p + (1 - beta) * q + 1e-100)
                    term, lean = p * q * inverse, (p - q) * inverse
                    overlap += term
                    slope += term * lean
                    bend += 2 * term * lean * lean
                low, high = (beta, high) if slope > 0 else (low, beta)
                doubt = abs(slope) * (high - low)
                found[x, other], betas[x, other] = 1 - overlap + doubt, beta
                if doubt <= tolerance or high - low < 2 * EDGE:
                    break
                beta += slope / (bend + 1e-100)
                if not low + EDGE < beta < high - EDGE:
                    beta = (low + high) / 2
    return found


@kernel
def overlap_gradient(matrix: Floats, betas: Floats, weights: Floats) -> Floats:
    """Of Σ weights[x, x'] (1 − divergence). Its product with any mapping is at least that sum."""
    gradient = np.zeros_like(matrix)
    for x in range(len(matrix)):
        for other in range(x):
            beta, weight = betas[x, other], weights[x, other]
            if weight > 0:
                for y in range(matrix.shape[1]):
                    p, q = matrix[x, y] + 1e-100, matrix[other, y] + 1e-100
                    inverse = 1 / (beta * p + (1 - beta) * q)
                    gradient[x, y] += weight * (1 - beta) * (q * inverse) ** 2
                    gradient[other, y] += weight * beta * (p * inverse) ** 2
    return gradient
