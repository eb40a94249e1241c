"""What curves of the released numbers would tell someone with unlimited rows to learn from.

An attacker who learns from the table finds a weak, curved dependence only in part. A regression
on many fixed curves, corrected for its degrees of freedom, has no such shortfall.
"""

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.numeric.moments import Units, filled, principal_axes

OUTLYING = 4.0
KNOTS = (0.5, 0.1, 0.9, 0.3, 0.7)
PRODUCT_AXES = 24


def curves(numbers: Floats, most: int) -> Floats:
    """Straight lines, then broken lines and products, along the columns and their main axes."""
    scaled = filled(Units.of(numbers).standard(numbers))
    variances, axes = principal_axes(scaled.T @ scaled / len(scaled))
    whitened = (scaled @ axes / np.sqrt(variances)).clip(-OUTLYING, OUTLYING)[:, :most]
    both = np.hstack([scaled.clip(-OUTLYING, OUTLYING), whitened])[:, :most]
    parts, room = [whitened], most - whitened.shape[1]
    for knots in np.quantile(both, KNOTS, axis=0):
        parts.append(np.maximum(both - knots, 0)[:, :room])
        room -= parts[-1].shape[1]
    later, earlier = np.tril_indices(min(whitened.shape[1], PRODUCT_AXES))
    return np.hstack([*parts, whitened[:, later[:room]] * whitened[:, earlier[:room]]])


def added_nats(features: Floats, side: Floats, values: Ints) -> float:
    """−½ log det of the share of the values' covariance, given `side`, that the features leave."""
    indicators = np.eye(values.max() + 1)[values]
    variances, axes = principal_axes(_unexplained(side, indicators))
    whiten = axes / np.sqrt(variances)
    left = whiten.T @ _unexplained(np.hstack([side, features]), indicators) @ whiten
    return float(-np.log(np.linalg.eigvalsh(left).clip(1e-9)).sum() / 2)


def _unexplained(features: Floats, targets: Floats) -> Floats:
    """The unbiased estimate of the covariance of a regression's errors."""
    features, targets = features - features.mean(axis=0), targets - targets.mean(axis=0)
    sizes, axes = principal_axes(features.T @ features)
    explained = (axes / np.sqrt(sizes)).T @ (features.T @ targets)
    freedom = max(len(targets) - 1 - len(sizes), 1)
    return np.asarray((targets.T @ targets - explained.T @ explained) / freedom)
