"""Which directions of the numbers carry a secret."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.numeric.hiding import gaussian_nats
from hideflow.numeric.moments import principal_axes
from hideflow.numeric.regression import Ridge

STRONGEST = 0.999
OUTLYING = 4.0
SHUFFLES = 3
SPREAD_ROWS = 20_000


@dataclass(frozen=True)
class Dependence:
    """Correlations of whitened numbers with each secret, given the side columns."""

    correlations: list[Floats]
    side_nats: Floats  # what the side columns tell of each secret, if they are Gaussian too
    aim: Floats  # the directions to hide, each as long as its correlation

    @classmethod
    def fit(
        cls, whitened: Floats, side: Floats, labels: Ints, merges: list[Floats]
    ) -> "Dependence":
        """`merges` turn labels into each secret's values. The last secret is the whole label."""
        rows, size = whitened.shape
        indicators = np.eye(len(merges[0]))[labels]
        centred = indicators - indicators.mean(axis=0)
        left = indicators - Ridge.fit(side, indicators)(side)
        whitened = whitened - whitened.mean(axis=0)
        gram = whitened.T @ whitened + np.eye(size)
        slopes = np.linalg.solve(gram, whitened.T @ left)
        before, after = centred.T @ centred / rows, left.T @ left / rows
        correlations, side_nats = [], []
        for merge in merges:
            given = merge.T @ after @ merge
            correlations.append(_significant(slopes @ merge @ _whitener(given), rows))
            whiten = _whitener(merge.T @ before @ merge)
            explained = np.eye(whiten.shape[1]) - whiten.T @ given @ whiten
            side_nats.append(gaussian_nats(np.eye(len(explained)), explained))
        spreads = _by_spread(whitened[:SPREAD_ROWS], labels[:SPREAD_ROWS])
        directions = np.hstack([*correlations, spreads])
        # A secret's directions lie among the whole label's, so they must not count twice.
        weights = np.ones(directions.shape[1])
        weights[: directions.shape[1] - spreads.shape[1]] /= np.sqrt(min(len(merges), 2))
        squares, axes = principal_axes((directions * weights) @ (directions * weights).T)
        return cls(correlations, np.array(side_nats), axes * np.sqrt(squares).clip(0, STRONGEST))


def _whitener(covariance: Floats) -> Floats:
    values, vectors = principal_axes(covariance)
    return vectors / np.sqrt(values)


def _significant(correlations: Floats, rows: int) -> Floats:
    """Without the directions that chance would give, which cost distortion and hide nothing."""
    axes, strengths, _ = np.linalg.svd(correlations, full_matrices=False)
    kept = strengths > np.sqrt(correlations.shape).sum() / np.sqrt(rows)
    return np.asarray(axes[:, kept] * strengths[kept].clip(0, STRONGEST))


def _by_spread(whitened: Floats, labels: Ints) -> Floats:
    """Directions whose variance depends on the label, which no correlation shows.

    This is Cook and Weisberg's sliced average variance estimation. An eigenvalue m of
    Σ P(s) (Σ_s − Σ)² leaks about m / 4 nats, as a squared correlation of m / 2 would.
    """
    points = whitened.clip(-OUTLYING, OUTLYING)

    def differences(groups: Ints) -> Floats:
        parts = [points[groups == group] for group in np.unique(groups)]
        parts = [part - part.mean(axis=0) for part in parts]
        pooled = sum(part.T @ part for part in parts) / len(points)
        apart = [(part.T @ part / len(part) - pooled) * len(part) ** 0.5 for part in parts]
        return np.asarray(sum(each @ each for each in apart) / len(points))

    shuffle = np.random.default_rng(0).permutation
    shuffled = (np.linalg.eigvalsh(differences(shuffle(labels))) for _ in range(SHUFFLES))
    chance = max(values.max(initial=0) for values in shuffled)
    values, vectors = principal_axes(differences(labels))
    kept = values > 1.5 * chance
    return np.asarray(vectors[:, kept] * np.sqrt((values[kept] - chance) / 2))
