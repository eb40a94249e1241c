"""What the numbers leak if they are Gaussian, on top of what the other columns leak."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats
from hideflow.guarantee import Leakage
from hideflow.information import NATS_PER_BIT, entropy
from hideflow.mechanisms.interface import Plan
from hideflow.numeric.channel import FOLDS, Channel, Setting
from hideflow.table.encoded import Encoded

DOUBT_PART = 0.4  # of the budget that the categories leave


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
