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
    """Arrays hold a share of each secret's entropy."""

    table: Encoded
    mapped: Plan | None

    @cached_property
    def entropies(self) -> Floats:
        counts = (np.bincount(secret.of_label[self.table.labels]) for secret in self.table.secrets)
        return np.array([entropy(each / self.table.rows) for each in counts])

    @cached_property
    def people(self) -> float:
        """How many each fold's channel is learned from."""
        return float(self.table.persons.max() + 1) * (FOLDS - 1) / FOLDS

    @cached_property
    def doubt_per_axis(self) -> Floats:
        """Each coefficient that is estimated from n people misses about 1 / 2n nats."""
        free = np.array([secret.of_label.max() for secret in self.table.secrets])
        return self._share(free / (2 * self.people))

    def rank(self, budget: float) -> int:
        """The most axes that can be released, for so few people, without too much doubt."""
        secrets = self.mapped.guarantee.secrets if self.mapped else []
        left = budget - np.array([secret.share_with_margin for secret in secrets] or [0])
        return int(np.clip((DOUBT_PART * left / self.doubt_per_axis).min(), 1, self.people / 2))

    def doubt(self, channel: Channel, setting: Setting) -> Floats:
        return self.doubt_per_axis * channel.freedom(setting)

    def leakages(self, channel: Channel, setting: Setting) -> list[Leakage]:
        side = self._share(np.mean([each.side_nats for each in channel.dependences], axis=0))
        now, before = self._share(channel.nats(setting)), self._share(channel.nats(Setting()))
        doubt, leakages = self.doubt(channel, setting), []
        for k, (secret, bits) in enumerate(zip(self.table.secrets, self.entropies, strict=True)):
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
        return np.asarray(nats / NATS_PER_BIT / self.entropies)
