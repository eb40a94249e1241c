"""Noise for a matrix of numbers in standard units, shaped or not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.numeric.dependence import Dependence
from hideflow.numeric.hiding import gaussian_nats, hide
from hideflow.numeric.moments import principal_axes
from hideflow.numeric.regression import Ridge
from hideflow.numeric.spectral import noise_variance

FOLDS = 5
ROWS_PER_AXIS = 10  # with fewer, the smaller axes belong to the sample and not to the population
MOST_BLUR = 1 - 1e-4  # which independent noise reaches at 100 standard deviations


@dataclass(frozen=True)
class Setting:
    blur: float = 0.0  # the share of every direction that noise replaces
    nats: float = np.inf  # what the directions that carry the secret may still leak


@dataclass(frozen=True)
class Labels:
    labels: Ints
    merges: list[Floats]
    folds: Ints


@dataclass(frozen=True)
class Output:
    centre: Floats  # each row's release before its noise
    noise: Floats
    covariance: Floats  # of the noise


class Channel:
    """What the side columns predict of the numbers is released with them, so it is left alone.

    Each fold's rows are changed as the other folds' secrets suggest, never as their own do.
    Only the first `rank` principal axes are released.
    """

    def __init__(
        self,
        numbers: Floats,
        side: Floats,
        secret: Labels | None,
        normals: Callable[[int], Floats],
        *,
        shaped: bool,
        rank: int | None = None,
    ) -> None:
        self.numbers, self.side, self.secret, self.shaped = numbers, side, secret, shaped
        rows, columns = numbers.shape
        self.expected = Ridge.fit(side, numbers)(side)
        residual = numbers - self.expected
        values, axes = principal_axes(residual.T @ residual / rows)
        self.dropped = max(len(values) - rank, 0) if shaped and rank is not None else 0
        if rank and self.dropped:
            values, axes = values[:rank], axes[:, :rank]
            self.aimed = rank
        else:
            self.aimed = min(len(values), max(rank or 0, rows // ROWS_PER_AXIS), rows // 2)
        self.sample_variances = values[: self.aimed]
        if len(values) > rows / ROWS_PER_AXIS and self.aimed < len(values):
            values, axes = _with_level_floor(values, axes, rows)
        self.variances, self.axes, self.scores = values, axes, residual @ axes
        width = len(values) if shaped else columns
        self.normals = np.array([normals(j) for j in range(width)]).reshape(width, rows).T
        self._hidden: dict[tuple[int, Setting], Floats] = {}

    @cached_property
    def dependences(self) -> list[Dependence]:
        if (secret := self.secret) is None:
            return []
        whitened = self.scores[:, : self.aimed] / np.sqrt(self.sample_variances)
        return [
            Dependence.fit(whitened[rows], self.side[rows], secret.labels[rows], secret.merges)
            for rows in (secret.folds != fold for fold in range(FOLDS))
        ]

    @property
    def aimed_nats(self) -> float:
        """What the directions that carry the secret leak when nothing is hidden."""
        return max((gaussian_nats(d.aim, np.eye(self.aimed)) for d in self.dependences), default=0)

    def nats(self, setting: Setting) -> Floats:
        """What each secret leaks beyond the side columns, if the numbers are Gaussian."""
        by_fold = []
        for fold, dependence in enumerate(self.dependences):
            passed = self._passed(setting, fold)
            by_fold.append([gaussian_nats(each, passed) for each in dependence.correlations])
        return np.asarray(np.mean(by_fold, axis=0))

    def freedom(self, setting: Setting) -> float:
        """How many axes pass, in effect. Each may carry a little more than was estimated."""
        return float(np.trace(self._passed(setting, 0)) + self._even(setting)[self.aimed :].sum())

    def distortion(self, setting: Setting) -> float:
        """Of hiding the secret alone, as a mean over the columns."""
        hidden = 1 - np.diag(self._passed(setting, 0))
        return float(self.sample_variances @ hidden / self.numbers.shape[1])

    def __call__(self, setting: Setting, only: int | None = None) -> Output:
        """With `only`, every row is changed as that fold's are: for study, never for release."""
        if not self.shaped:
            variance = _variance(setting)
            identity = np.eye(self.numbers.shape[1])
            return Output(self.numbers, self.normals * np.sqrt(variance), variance * identity)
        share, aimed, spreads = 1 - setting.blur, self.aimed, np.sqrt(self.variances)
        scores, noise = share * self.scores, self.normals * np.sqrt(share - share**2)
        covariance = (share - share**2) * np.eye(len(spreads))
        if self.secret is not None and np.isfinite(setting.nats):
            scale = np.sqrt(self.sample_variances)
            folds = self.secret.folds if only is None else np.full(len(scores), only)
            covariance[:aimed, :aimed] = 0
            for fold in range(FOLDS) if only is None else [only]:
                rows, passed = folds == fold, self._passed(setting, fold)
                shares, turn = np.linalg.eigh(passed)
                root = turn * np.sqrt((shares - shares**2).clip(0)) @ turn.T
                scores[rows, :aimed] = self.scores[rows, :aimed] / scale @ passed * scale
                noise[rows, :aimed] = self.normals[rows, :aimed] @ root
                covariance[:aimed, :aimed] += root @ root * rows.mean()
        colour = (self.axes * spreads).T
        centre = self.expected + scores @ self.axes.T
        return Output(centre, noise @ colour, colour.T @ covariance @ colour)

    def _even(self, setting: Setting) -> Floats:
        """The share of each axis that passes, before any is hidden."""
        if self.shaped:
            return np.full(len(self.variances), 1 - setting.blur)
        return self.variances / (self.variances + _variance(setting))

    def _passed(self, setting: Setting, fold: int) -> Floats:
        even = np.diag(self._even(setting)[: self.aimed])
        if not self.shaped or not np.isfinite(setting.nats):
            return even
        if (fold, setting) not in self._hidden:
            aim = self.dependences[fold].aim * np.sqrt(1 - setting.blur)
            self._hidden[fold, setting] = hide(self.sample_variances, aim, setting.nats)
        return even - (1 - setting.blur) * self._hidden[fold, setting]


def _variance(setting: Setting) -> float:
    blur = min(setting.blur, MOST_BLUR)
    return blur / (1 - blur)


def _with_level_floor(values: Floats, axes: Floats, rows: int) -> tuple[Floats, Floats]:
    """Noise shaped like a wide sample would be made of the other rows, and could be unmixed."""
    columns = len(axes)
    edge = noise_variance(values, rows, columns) * (1 + np.sqrt(columns / rows)) ** 2
    spikes = min(int((values > edge).sum()), len(values) - 1)
    rest = np.linalg.qr(axes, mode="complete")[0][:, len(values) :]
    level = values[spikes:].sum() / (columns - spikes)
    return np.append(values[:spikes], np.full(columns - spikes, level)), np.hstack([axes, rest])
