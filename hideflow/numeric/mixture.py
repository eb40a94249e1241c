"""A Gaussian mixture as a model of the population, and the denoiser that follows from it."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats

COMPONENTS = 10
ROWS_PER_COMPONENT = 30
STEPS = 20
LEAST_VARIANCE = 1e-6
PRIOR_WEIGHT = 0.02  # of one row, with the whole table's covariance


def memberships(points: Floats) -> Floats:
    """Each component's share of each point, by expectation-maximization."""
    count = int(np.clip(len(points) // ROWS_PER_COMPONENT, 1, COMPONENTS))
    seeds = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    shares = _normalized(seeds @ points.T - (seeds**2).sum(axis=1)[:, None] / 2)
    overall = _weighted(points, np.ones((1, len(points))))[2]
    # Both steps are linear in each point's products of pairs, so each is one matrix product.
    d, (first, second) = points.shape[1], np.triu_indices(points.shape[1])
    terms = np.vstack([points.T, points.T[first] * points.T[second]])
    squares = np.empty((count, d, d))
    for _ in range(STEPS):
        sizes = shares.sum(axis=1) + 1e-12
        means, products = np.hsplit(shares @ terms.T / sizes[:, None], [d])
        squares[:, first, second] = squares[:, second, first] = products
        covariances = squares - means[:, :, None] * means[:, None] + LEAST_VARIANCE * np.eye(d)
        covariances += PRIOR_WEIGHT * overall / (sizes[:, None, None] + 1)
        precisions = np.linalg.inv(covariances)
        pulls = np.einsum("kij,kj->ki", precisions, means)
        bends = precisions[:, first, second] * np.where(first == second, -0.5, -1)
        heights = np.log(sizes) - (np.linalg.slogdet(covariances)[1] + np.vecdot(pulls, means)) / 2
        shares = _normalized(heights[:, None] + np.hstack([pulls, bends]) @ terms)
    return shares


@dataclass(frozen=True)
class Denoiser:
    """E[truth | seen], where the two are jointly Gaussian within each component."""

    sizes: Floats
    seen_means: Floats
    seen_covariances: Floats
    true_means: Floats
    gains: Floats

    @classmethod
    def fit(cls, truth: Floats, seen: Floats, shares: Floats) -> "Denoiser":
        """A small component takes the channel from truth to seen that all rows share. A large
        one learns its own, as it must where values are clipped or noise is not additive.
        """
        d = truth.shape[1]
        pairs = np.hstack([truth, seen])
        _, (mean,), (overall,) = _weighted(pairs, np.ones((1, len(pairs))))
        slope = np.linalg.solve(overall[:d, :d] + LEAST_VARIANCE * np.eye(d), overall[:d, d:])
        through = np.hstack([np.eye(d), slope])
        residual = overall - through.T @ overall[:d, :d] @ through

        sizes, means, covariances = _weighted(pairs, shares)
        own = (sizes / (sizes + 10 * d))[:, None]
        means = own * means + (1 - own) * (mean + (means[:, :d] - mean[:d]) @ through)
        prior = PRIOR_WEIGHT * overall[:d, :d] / (sizes[:, None, None] + 1)
        shared = through.T @ (covariances[:, :d, :d] + prior) @ through + residual
        covariances = own[:, None] * covariances + (1 - own[:, None]) * shared
        of_seen = covariances[:, d:, d:] + LEAST_VARIANCE * np.eye(d)
        gains = np.linalg.solve(of_seen, covariances[:, d:, :d])
        return cls(sizes, means[:, d:], of_seen, means[:, :d], gains)

    def __call__(self, seen: Floats) -> Floats:
        shares = _posterior(seen, self.sizes, self.seen_means, self.seen_covariances)
        guesses = (seen - self.seen_means[:, None]) @ self.gains + self.true_means[:, None]
        return np.asarray(np.einsum("kn,knd->nd", shares, guesses))


def _weighted(points: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    sizes = shares.sum(axis=1) + 1e-12
    means = shares @ points / sizes[:, None]
    apart = (np.ascontiguousarray(points.T) - means[:, :, None]) * np.sqrt(shares)[:, None]
    return sizes, means, apart @ apart.mT / sizes[:, None, None]


def _posterior(points: Floats, sizes: Floats, means: Floats, covariances: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariances)
    values = values.clip(0) + LEAST_VARIANCE
    whiten = (vectors / np.sqrt(values)[:, None]).mT
    apart = whiten @ points.T - whiten @ means[:, :, None]
    heights = np.log(sizes) - np.log(values).sum(axis=1) / 2
    return _normalized(heights[:, None] - np.einsum("kdn,kdn->kn", apart, apart) / 2)


def _normalized(logs: Floats) -> Floats:
    # The floor keeps subnormal numbers, which are slow, out of the products that follow.
    shares = np.exp((logs - logs.max(axis=0)).clip(-60))
    return np.asarray(shares / shares.sum(axis=0))
