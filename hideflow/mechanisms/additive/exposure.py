"""What the numbers leak in the population, on top of what the other columns leak."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats
from hideflow.guarantee import Leakage
from hideflow.information import NATS_PER_BIT, entropy
from hideflow.mechanisms.additive.noisy import NoisyTable
from hideflow.mechanisms.interface import Plan
from hideflow.numeric.channel import FOLDS, Channel, Setting
from hideflow.numeric.series import added_nats, curves
from hideflow.table.encoded import Encoded

DOUBT_PART = 0.4  # of the budget that the categories leave
CURVE_ERROR = 0.2  # of the budget
CURVE_ROWS = 20_000
MOST_CURVES = 400


@dataclass(frozen=True)
class Exposure:
    """Arrays hold a share of each secret's entropy, in the order of `all_secrets`."""

    table: Encoded
    mapped: Plan | None

    @cached_property
    def _counts(self) -> list[Floats]:
        return [np.bincount(self.table.labels) @ s.merge for s in self.table.all_secrets]

    @cached_property
    def _entropies(self) -> Floats:
        return np.array([entropy(counts / counts.sum()) for counts in self._counts])

    @cached_property
    def _people(self) -> float:
        """How many each fold's channel is learned from."""
        return float(self.table.persons.max() + 1) * (FOLDS - 1) / FOLDS

    @cached_property
    def _doubt_per_axis(self) -> Floats:
        """Each coefficient that is estimated from n people misses about 1 / 2n nats."""
        free = [(len(counts) - 1) * self.table.rows / counts.sum() for counts in self._counts]
        return self._share(np.array(free) / (2 * self._people))

    def rank(self, budget: float) -> int:
        """The most axes that can be released, for so few people, without too much doubt."""
        secrets = self.mapped.guarantee.secrets if self.mapped else []
        left = budget - max((secret.share_with_margin for secret in secrets), default=0)
        return int(np.clip(DOUBT_PART * left / self._doubt_per_axis.max(), 1, self._people / 2))

    def doubt(self, channel: Channel, setting: Setting) -> Floats:
        return self._doubt_per_axis * channel.freedom(setting)

    def curved(self, noisy: NoisyTable, setting: Setting, budget: float) -> Floats:
        """What the numbers add by any smooth dependence, for one who can tell the folds apart."""
        table = self.table
        rows = np.unique(table.persons, return_index=True)[1]
        rows = rows[:: 1 + len(rows) // CURVE_ROWS]
        # With p curves, the estimate has a standard error of √(2 p) / 2n nats for each value.
        free = np.array([max(len(counts) - 1, 1) for counts in self._counts])
        precise = ((CURVE_ERROR * budget / self._doubt_per_axis) ** 2 * free / 2).min()
        most = int(min(precise, len(rows) / 5, MOST_CURVES))
        side, by_fold = noisy.channel.side[rows], []
        secrets = [secret.of_label[table.labels[rows]] for secret in table.all_secrets]
        for released in noisy.by_fold(setting):
            features = curves(released[rows], most)
            by_fold.append(
                [
                    added_nats(features[known], side[known], values[known]) if known.any() else 0
                    for values, known in ((values, values >= 0) for values in secrets)
                ]
            )
        return self._share(np.mean(by_fold, axis=0)) + self.doubt(noisy.channel, setting)

    def taken(self, channel: Channel) -> Floats:
        """What the other columns leak by themselves, with its margin."""
        return np.array([each.share_with_margin for each in self.leakages(channel, Setting(1.0))])

    def leakages(self, channel: Channel, setting: Setting) -> list[Leakage]:
        side = self._share(np.mean([each.side_nats for each in channel.dependences], axis=0))
        now, before = self._share(channel.nats(setting)), self._share(channel.nats(Setting()))
        doubt, leakages = self.doubt(channel, setting), []
        for k, (secret, bits) in enumerate(zip(self.table.secrets, self._entropies, strict=False)):
            share = cautious = floor = unprotected = side[k]
            if self.mapped is not None:
                base = self.mapped.guarantee.secrets[k]
                share, cautious = base.share, base.share_with_margin
                floor, unprotected = base.floor_bits / bits, base.unprotected_bits / bits
            leakages.append(
                Leakage(
                    secret=secret.name,
                    entropy_bits=bits,
                    unprotected_bits=min(max(share + before[k], unprotected), 1) * bits,
                    floor_bits=min(floor, 1) * bits,
                    bits=min(share + now[k], 1) * bits,
                    share=min(share + now[k], 1),
                    share_with_margin=min(cautious + now[k] + doubt[k], 1),
                )
            )
        return leakages

    def _share(self, nats: Floats) -> Floats:
        return np.asarray(nats / NATS_PER_BIT / self._entropies[: len(nats)])
