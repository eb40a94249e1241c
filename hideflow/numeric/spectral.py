"""Filters that need only the release: keep the directions that stand out from the noise.

After Guo, Wu and Li, "On the Lower Bound of Reconstruction Error for Spectral Filtering Based
Privacy Preserving Data Mining". Projecting on the covariance's first k eigenvectors is the same
as truncating the centred release's SVD, and needs one pass over the rows in place of all at once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats
from hideflow.numeric.moments import Moments, Pair, principal_axes


@dataclass(frozen=True)
class Spectrum:
    moments: Moments
    values: Floats
    vectors: Floats
    noise: Floats  # its covariance

    @classmethod
    def of(cls, release: Moments, noise: Floats | None = None) -> "Spectrum":
        """Unknown noise is taken to be independent and alike in all columns, and estimated."""
        values, vectors = principal_axes(release.covariance)
        if noise is None:
            noise = noise_variance(values, release.rows, len(vectors)) * np.eye(len(vectors))
        return cls(release, values, vectors, noise)

    @cached_property
    def _noise_values(self) -> Floats:
        return principal_axes(self.noise)[0]

    def rank(self, strategy: int) -> int:
        """How many eigenvalues to keep, where the noise's largest is v and β = trace / (v n).

        The paper's strategy 1 starts at λ_V = v (1 + √β)², Marchenko and Pastur's bound on the
        noise's eigenvalues, and its strategy 2 at 2 λ_V. That drops some directions with more
        signal than noise, so strategy 3 starts where they begin, after Gavish and Donoho's
        "The Optimal Hard Threshold for Singular Values is 4/√3".
        """
        largest = self._noise_values.max(initial=0)
        beta = self._noise_values.sum() / (largest or 1) / self.moments.rows
        factor = strategy * (1 + beta**0.5) ** 2
        if strategy == 3:
            factor = 2 * (beta + 1) + 8 * beta / (beta + 1 + (beta**2 + 14 * beta + 1) ** 0.5)
        return int((self.values >= factor * largest).sum())

    def project(self, rows: Floats, k: int) -> Floats:
        basis, mean = self.vectors[:, :k], self.moments.mean
        # The offset rides along as one more axis, which saves a pass over the result.
        scores = np.ones((k + 1, len(rows)))
        np.matmul(basis.T, rows.T, out=scores[:k])
        return (np.column_stack([basis, mean - basis @ (mean @ basis)]) @ scores).T

    def wiener(self, rows: Floats) -> Floats:
        return (rows - self.moments.mean) @ self._gain + self.moments.mean

    @cached_property
    def _gain(self) -> Floats:
        """Shrinks each direction by the noise's share q of it: to 1 − q when rows are many.

        With β columns a row, it is Gavish and Donoho's √((1 − (1 + β) q)² − 4 β q²), from
        "Optimal Shrinkage of Singular Values", which allows for chance in the directions.
        """
        whiten, colour = self.vectors / self.values**0.5, self.vectors * self.values**0.5
        shares, turn = np.linalg.eigh(whiten.T @ self.noise @ whiten)
        beta = len(self._noise_values) / self.moments.rows
        squared = (1 - (1 + beta) * shares) ** 2 - 4 * beta * shares**2
        gains = np.sqrt(np.where(shares * (1 + beta**0.5) ** 2 < 1, squared, 0).clip(0, 1))
        return np.asarray((whiten @ turn * gains) @ (colour @ turn).T)


def noise_variance(values: Floats, rows: int, columns: int) -> float:
    """The level of the longest run of last eigenvalues that is no wider than noise would be."""
    longer = max(rows - 1, columns)
    for k in range(len(values)):
        level = values[k:].mean()
        if values[k] <= level * (1 + ((len(values) - k) / (longer - k)) ** 0.5) ** 2:
            return float(level * rows / (longer - k))
    return 0.0


@dataclass(frozen=True)
class Filtered:
    k: int
    error: float
    lower_bound: float
    upper_bound: float | None


def spectral_attack(
    parts: Iterable[tuple[Floats, Floats]],
    noise: Floats | None = None,
    strategies: Iterable[int] = (1, 2),
) -> list[Filtered]:
    """Each strategy's error, in one pass over blocks of rows and in memory for one block.

    Each part holds the same rows of the original and of the release, with nothing missing.
    `noise` is in the columns' own units. An error follows from the moments alone.
    """
    raw = Pair.of(parts)
    spread = np.sqrt(np.diag(raw.original.covariance).clip(0))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    pair = Pair(raw.original.scaled(scale), raw.release.scaled(scale), raw.change.scaled(scale))
    spectrum = Spectrum.of(pair.release, None if noise is None else noise * np.outer(scale, scale))
    total, offset = np.count_nonzero(scale), pair.change.mean
    gained = pair.original.covariance - pair.change.covariance
    found = []
    for k in map(spectrum.rank, strategies):
        basis = spectrum.vectors[:, :k]
        squares = np.maximum(total - np.vdot(basis, gained @ basis), 0) + offset @ offset
        found.append(Filtered(k, float(np.sqrt(squares / total)), *error_bounds(pair, k)))
    return found


def error_bounds(pair: Pair, k: int) -> tuple[float, float | None]:
    """Bounds on the relative error of the rank-k projection.

    The lower is ‖U − U_k‖, and binds only estimates of rank k. With V = Ũ − U, E = ŨᵀŨ − UᵀU
    and P the projection on U's first k axes, the upper is

        ‖Ũ‖ 2‖E‖ / (λ̃_k − λ_{k+1} − ‖E‖₂ − √2 ‖E‖) + √(‖VP‖² + ‖U − U_k‖²),

    where its denominator is positive. The paper's leaves out λ_{k+1} and ‖U − U_k‖, so it
    holds only for data of rank k.
    """
    original, release = pair.original.covariance, pair.release.covariance
    values, vectors = principal_axes(original)
    total, tail = values.sum(), values[k:].sum()
    lower = float(np.sqrt(tail / total))
    if k == 0:
        return lower, None
    change = np.linalg.eigvalsh(release - original)
    size = np.linalg.norm(change)
    gap = np.linalg.eigvalsh(release)[-k] - values[k:].max(initial=0)
    room = gap - np.abs(change).max() - np.sqrt(2) * size
    if room <= 0:
        return lower, None
    noise, basis = pair.change.covariance, vectors[:, :k]
    passed = max((noise @ basis * basis).sum(), 0)
    centred = np.sqrt(np.trace(release)) * 2 * size / room + np.sqrt(passed + tail)
    offset = np.linalg.norm(pair.change.mean)
    return lower, float(np.hypot(centred, offset) / np.sqrt(total))
