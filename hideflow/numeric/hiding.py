"""The linear-Gaussian channel that hides a secret at the least squared distortion.

Let z be the data along its principal axes, whitened, with variances Λ before whitening, and C
its correlations with the whitened secret. Every best channel releases the posterior mean

    y = z (I − Δ) + noise of covariance Δ − Δ²,    for some 0 ⪯ Δ ⪯ I.

Its distortion is tr(Λ Δ), which is also the error of the best linear filter. For Gaussian data
it leaks −½ log det(I − Cᵀ (I − Δ) C) nats. Both are convex in Δ.
"""

import numpy as np
from scipy.optimize import minimize

from hideflow.arrays import Floats

PENALTIES = (30.0, 3000.0)


def gaussian_nats(correlations: Floats, passed: Floats) -> float:
    """What leaks where `passed` is I − Δ."""
    squared = np.linalg.eigvalsh(correlations.T @ passed @ correlations)
    return float(-np.log1p(-squared.clip(0, 1 - 1e-9)).sum() / 2)


def hide(variances: Floats, correlations: Floats, nats: float) -> Floats:
    """The Δ of least distortion that leaks about `nats`.

    It has no higher rank than C. So it is sought as B (BᵀB + TᵀT)⁻¹ Bᵀ, the corner of a
    projection, which covers all such Δ and needs no constraint.
    """
    size, rank = correlations.shape
    unprotected = gaussian_nats(correlations, np.eye(size))
    if unprotected <= nats:
        return np.zeros((size, size))
    basis = np.linalg.qr(correlations)[0]
    costs = variances / (variances @ basis**2).sum()
    unexplained = np.eye(rank) - correlations.T @ correlations

    def parts(flat: Floats) -> tuple[Floats, Floats]:
        span = flat.reshape(-1, rank)
        return span, span[:size] @ np.linalg.inv(span.T @ span)

    def loss(flat: Floats, penalty: float) -> tuple[float, Floats]:
        span, dual = parts(flat)
        left = unexplained + (correlations.T @ dual) @ (span[:size].T @ correlations)
        # On the scale of correlations, the trade-off keeps a finite slope down to no leakage.
        leak = np.sqrt(max(-np.linalg.slogdet(left)[1] / 2 / unprotected, 1e-14))
        excess = leak - np.sqrt(nats / unprotected)
        pull = penalty * excess / leak / unprotected / 2
        weighted = costs[:, None] * dual
        value = np.vdot(weighted, span[:size]) + penalty * excess**2
        weighted -= pull * correlations @ np.linalg.solve(left, correlations.T @ dual)
        slope = -span @ (dual.T @ weighted)
        slope[:size] += weighted
        return float(value), 2 * slope.ravel()

    flat = np.vstack([basis, np.eye(rank) / 2]).ravel()
    for penalty in PENALTIES:
        flat = minimize(loss, flat, (penalty,), "L-BFGS-B", True, options={"maxiter": 300}).x
        flat = np.linalg.qr(flat.reshape(-1, rank))[0].ravel()
    span, dual = parts(flat)
    return dual @ span[:size].T
