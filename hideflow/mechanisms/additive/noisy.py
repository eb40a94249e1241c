"""A table's release at any setting of the noise, as it would ship."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.special import ndtr, ndtri

from hideflow.arrays import Floats, Ints
from hideflow.mechanisms.additive.categories import Discrete
from hideflow.mechanisms.additive.columns import ORDINARY, Numbers
from hideflow.mechanisms.additive.side import side_features
from hideflow.numeric.channel import FOLDS, Channel, Labels, Output, Setting
from hideflow.numeric.gaps import impute
from hideflow.numeric.moments import Units
from hideflow.table.bins import as_floats
from hideflow.table.job import Job

CENTRING_ROWS = 5000
CENTRING_STEPS = 6


@dataclass(frozen=True)
class Draw:
    values: Floats  # NaN where the state is not ordinary
    covariance: Floats  # of the noise, before clipping


class NoisyTable:
    def __init__(self, job: Job, numbers: Numbers, discrete: Discrete, rank: int | None) -> None:
        self.job, self.numbers, self.discrete = job, numbers, discrete
        # The channel sees values within their ranges, and scaled by their spread there.
        weights = np.array([numbers.columns[j].rule.weight for j in numbers.varying])
        within = numbers.units.standard(numbers.clipped)
        inner = Units.of(within)
        spread = np.where(inner.spread > 0, inner.spread, 1)
        complete = impute((within - inner.centre) / spread, lambda j: job.uniforms(f"donor {j}"))
        self.stretch = np.sqrt(weights / weights.mean()) / spread
        kept = [column.cells for column in job.table.keep]
        self.channel = Channel(
            (complete * spread + inner.centre) * self.stretch,
            side_features([*kept, *discrete.categories.values()], discrete.states, numbers.persons),
            self._labels(),
            lambda j: self._normals(f"noise {j}"),
            shaped=job.protection.noise.shape == "optimal",
            rank=rank,
        )
        self._last: tuple[Setting, Draw] | None = None

    def draw(self, setting: Setting) -> Draw:
        if self._last is None or self._last[0] != setting:
            self._last = setting, self._draw(self.channel(setting))
        return self._last[1]

    def by_fold(self, setting: Setting) -> Iterator[Floats]:
        """The whole table as each fold's channel would release it."""
        if self.channel.shaped and np.isfinite(setting.nats):
            yield from (self._draw(self.channel(setting, fold)).values for fold in range(FOLDS))
        else:
            yield self.draw(setting).values

    def cells(self, values: Floats) -> pa.Table:
        states, names = self.discrete.states, self.numbers.names
        cells = {n: self.numbers.cells(j, values[:, j], states[:, j]) for j, n in enumerate(names)}
        return pa.table(cells | self.discrete.categories)

    def _draw(self, output: Output) -> Draw:
        numbers = self.numbers
        centres = numbers.units.natural(output.centre / self.stretch)
        scales = numbers.units.spread[numbers.varying] / self.stretch
        covariance = np.zeros((len(numbers.columns),) * 2)
        covariance[np.ix_(numbers.varying, numbers.varying)] = output.covariance * np.outer(
            scales, scales
        )
        shifts = np.sqrt(((output.centre + output.noise - self.channel.numbers) ** 2).mean(axis=0))
        heaped = sum(domain.heaping > 0 for domain in numbers.domains.values())
        for place, (j, domain) in enumerate(numbers.domains.items()):
            name = numbers.columns[j].name
            noise = output.noise[:, place] * scales[place]
            # A value's distance from the nearest favoured one would show its shift, and so the
            # other columns' shifts. This either fills the gaps or drowns the shifts.
            if veil := min(domain.heaping / 2, 2 * heaped**0.5 * shifts[place] * scales[place]):
                noise += veil * self._normals(f"veil {name}")
                covariance[j, j] += veil**2
            if self.channel.shaped and covariance[j, j] > 0:
                noise += self._centring(place, centres[:, j], covariance[j, j] ** 0.5)
            centres[:, j] = domain.snap(centres[:, j] + noise, self.job.uniforms(f"digit {name}"))
            self._avoid_special(j, centres[:, j])
        return Draw(np.where(self.discrete.states == ORDINARY, centres, np.nan), covariance)

    def _centring(self, place: int, centres: Floats, deviation: float) -> float:
        """The offset that undoes what clipping is expected to do to the column's mean."""
        domain = self.numbers.domains[int(self.numbers.varying[place])]
        sample = np.sort(centres)[:: max(len(centres) // CENTRING_ROWS, 1)]
        wanted, offset = sample.clip(domain.low, domain.high).mean(), 0.0
        for _ in range(CENTRING_STEPS):
            low, high = (
                (limit - sample - offset) / deviation for limit in (domain.low, domain.high)
            )
            mean = domain.low + deviation * (_excess(low) - _excess(high)).mean()
            offset += (wanted - mean) / max((ndtr(high) - ndtr(low)).mean(), 0.1)
        return offset

    def _avoid_special(self, j: int, values: Floats) -> None:
        """Noise must not turn a quantity into a code, such as 999 for "never"."""
        domain, special = self.numbers.domains[j], as_floats(self.numbers.columns[j].rule.special)
        inward = np.where(values > (domain.low + domain.high) / 2, -1, 1) * 10.0**-domain.decimals
        for _ in special:
            hit = np.isin(values, special)
            values[hit] = (values[hit] + inward[hit]).round(domain.decimals)

    def _normals(self, purpose: str) -> Floats:
        return np.asarray(ndtri(self.job.uniforms(purpose).clip(2.0**-54)))

    def _labels(self) -> Labels | None:
        table = self.job.table
        if not table.secrets:
            return None
        return Labels(table.labels, [secret.merge for secret in table.secrets], self._folds)

    @cached_property
    def _folds(self) -> Ints:
        """Keyed, and with all of a person's rows together."""
        persons = self.job.table.persons
        lots = np.ones(persons.max() + 1)
        np.minimum.at(lots, persons, self.job.uniforms("noise folds"))
        return np.asarray(lots.argsort().argsort()[persons] % FOLDS)


def _excess(limit: Floats) -> Floats:
    """E max(Z − limit, 0), for a standard normal Z."""
    limit = limit.clip(-1e100, 40)
    return np.asarray(np.exp(-(limit**2) / 2) / np.sqrt(2 * np.pi) - limit * ndtr(-limit))
