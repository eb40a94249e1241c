"""The search for the least noise that meets the policy, on the cells that would ship."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats
from hideflow.attacks.evidence.inspection import locate
from hideflow.attacks.probes.recovery import COLUMN_PART
from hideflow.attacks.results import Reconstruction
from hideflow.attacks.scoring.scores import Z
from hideflow.errors import InputError
from hideflow.information import NATS_PER_BIT
from hideflow.mechanisms.additive.audit import Auditor
from hideflow.mechanisms.additive.categories import Discrete
from hideflow.mechanisms.additive.columns import Numbers
from hideflow.mechanisms.additive.cost import measure_cost
from hideflow.mechanisms.additive.exposure import Exposure
from hideflow.mechanisms.additive.noisy import NoisyTable
from hideflow.mechanisms.interface import Plan
from hideflow.numeric.channel import Setting
from hideflow.numeric.filters import LEAST_PERSONS
from hideflow.numeric.search import least
from hideflow.policy.budget import Aim
from hideflow.progress import progress
from hideflow.table.encoded import MIN_ROWS
from hideflow.table.job import Job
from hideflow.table.shipping import align, ship

ALL_HIDDEN = 0.5  # the level at which no direction that is known to carry the secret is left
BLUR_BEGINS = 0.4
ERROR_ROOM = 1.01  # so that a later release of the same rows does not miss by a hair
LEAKAGE_ROOM = 0.96  # for the audit's other attackers
CURVE_ROOM = 0.75  # for what the curves cannot express
ZERO_DOUBT = 0.025  # the most doubt that a budget of 0 may leave
HIDING_PART = 0.75  # of the squared error that is asked, where no budget says how much to hide


class Tuner:
    """A level from 0 to 1 first hides the directions that carry the secret, then blurs all."""

    def __init__(
        self, job: Job, numbers: Numbers, discrete: Discrete, mapped: Plan | None, aim: Aim
    ) -> None:
        _check(job, aim)
        self.job, self.numbers, self.mapped, self.aim = job, numbers, mapped, aim
        self.exposure, self.auditor = Exposure(job.table, mapped), Auditor(job, numbers)
        self.limit = None if aim.leakage is None else aim.leakage or ZERO_DOUBT
        self.rank = None if self.limit is None else self.exposure.rank(self.limit)
        self.noisy = NoisyTable(job, numbers, discrete, self.rank)
        self._measured: dict[Setting, float] = {}

    def choose(self) -> Setting:
        aim, level = self.aim, 0.0
        error = self.job.protection.noise.reconstruction
        if aim.leakage is not None:
            level = self._by_formula()
        elif error and self.job.table.secrets and self.noisy.channel.shaped:
            spent = cache(lambda x: self.noisy.channel.distortion(self._at(x * BLUR_BEGINS)))
            level = BLUR_BEGINS * _most(lambda x: HIDING_PART * error**2 - spent(x))
        floor = self._for_error(level, error / aim.allowance) if error else 0.0
        if aim.leakage is not None:
            level = self._by_attack(self._by_curves(level, floor), floor, aim.leakage)
        elif aim.distortion is not None and self.job.table.secrets:
            most, first = aim.distortion, level
            spare = cache(lambda x: 1 - self.distortion(self._at(x, floor)) / max(most, 1e-12))
            level = _most(spare) if not error or spare(first) < 0 else max(_most(spare), first)
            if error and level < first:
                floor = self._for_error(level, error / aim.allowance)
        setting = self._at(level, floor)
        if aim.distortion is not None and (needed := self.distortion(setting)) > aim.distortion:
            raise InputError(
                f"distortion = {aim.distortion:g} cannot be met: the least noise that the policy "
                f"allows needs about {needed * 1.05:.2g}. Raise it, or ask for less protection."
            )
        return setting

    def distortion(self, setting: Setting) -> float:
        shown = self._shown(setting)
        return measure_cost(self.job, self.numbers, shown, locate(self.job.table, shown)).distortion

    def projected(self, setting: Setting) -> float:
        return self._measured.get(setting, 1.0)

    def _at(self, level: float, floor: float = 0.0) -> Setting:
        channel = self.noisy.channel
        if not channel.shaped:
            return Setting(max(level, floor))
        blur = max((max(level - BLUR_BEGINS, 0) / (1 - BLUR_BEGINS)) ** 2, floor)
        left = max(1 - level / ALL_HIDDEN, 0) ** 2
        return Setting(blur, channel.aimed_nats * left if level else np.inf)

    def _by_formula(self) -> float:
        """The least level at which Gaussian numbers would be within the budget."""
        rows, limit = int(self.job.past.new.sum()) or self.job.table.rows, self.limit or 0

        def slack(level: float) -> float:
            leakages = self.exposure.leakages(self.noisy.channel, self._at(level))
            if self.aim.leakage == 0 and level < ALL_HIDDEN:
                return -1
            # One row's gain in log likelihood has a variance of about twice its mean, in nats.
            chances = [np.sqrt(2 * s.bits / NATS_PER_BIT / rows) / s.entropy_bits for s in leakages]
            shares = [secret.share_with_margin for secret in leakages]
            return float(1 - (shares + Z * np.array(chances)).max() / limit)

        found = least(slack, 0, ALL_HIDDEN / 2, close=0.02, tries=12)
        # The formula can overstate what kept columns leak, so the attackers have the last word.
        return ALL_HIDDEN if found is None else found

    def _by_curves(self, start: float, floor: float) -> float:
        """The least level at which no smooth dependence takes the numbers over their part."""
        channel, limit = self.noisy.channel, self.limit or 0
        allowed = max(limit - self.exposure.taken(channel).max(), limit / 4)

        def slack(level: float) -> float:
            share = self.exposure.curved(self.noisy, self._at(level, floor), allowed).max()
            progress.debug("noise level %.3f: curves tell %.3f", level, share)
            return float(1 - np.sqrt(max(share, 0) / (CURVE_ROOM * allowed)))

        found = least(slack, start, 0.04, close=0.04, tries=7)
        return start if found is None else found  # what even pure noise shows is chance

    def _by_attack(self, start: float, floor: float, budget: float) -> float:
        if not self.job.past.drawn.any():
            return start

        def slack(level: float) -> float:
            setting = self._at(level, floor)
            shown = self._shown(setting)
            findings = self.auditor.rehearse(shown, self._reconstruct(setting, shown)[1])
            doubts = self.exposure.doubt(self.noisy.channel, setting)
            doubt = dict(zip((s.name for s in self.job.table.all_secrets), doubts, strict=True))
            high = max(f.released.share.high + doubt[f.secret] for f in findings)
            progress.debug("noise level %.3f: attackers learn up to %.3f", level, high)
            self._measured[setting] = high
            if budget == 0:
                low = max(f.released.share.low for f in findings)
                return float(min(-low / ZERO_DOUBT, 1 - doubts.max() / ZERO_DOUBT))
            return float(1 - np.sqrt(max(high, 0) / (LEAKAGE_ROOM * budget)))

        if (level := least(slack, start, 0.06, close=0.05, tries=5)) is None:
            raise InputError(
                f"leakage = {budget:g} cannot be met: with the numbers replaced by noise, "
                f"attackers may still learn a share of {self._measured[self._at(1, floor)]:.3f} "
                "from the kept columns, the ids, earlier releases or chance. Raise the budget "
                "above that, add rows, or move kept columns to public."
            )
        return level

    def _for_error(self, level: float, error: float) -> float:
        """The least blur that leaves every filter with this error."""
        if not self.job.past.drawn.any():
            return 0.0
        reached = [0.0]

        def slack(root: float) -> float:
            setting = self._at(level, root**2)
            found = self._reconstruct(setting, self._shown(setting))[0]
            reached.append(
                min(min(f.error.low, min(f.columns.values()) / COLUMN_PART) for f in found)
            )
            progress.debug("noise %.3f: filters are left with %.3f", root, reached[-1])
            return reached[-1] / (ERROR_ROOM * error) - 1

        if (root := least(slack, 0, error, close=0.015, tries=7)) is None:
            raise InputError(
                f"reconstruction = {self.job.protection.noise.reconstruction:g} cannot be met: "
                "even with the numbers replaced by noise, the other columns and any earlier "
                f"releases leave only {np.floor(100 * max(reached) / ERROR_ROOM) / 100:g}. "
                "Ask for that or less, or drop the columns that predict the numbers."
            )
        return root**2

    def _shown(self, setting: Setting) -> pa.Table:
        return align(self.job, ship(self.job, self.noisy.cells(self.noisy.draw(setting).values)))

    def _reconstruct(
        self, setting: Setting, shown: pa.Table
    ) -> tuple[list[Reconstruction], Floats]:
        return self.auditor.reconstruct(shown, self.noisy.draw(setting).covariance)


def _most(spare: Callable[[float], float]) -> float:
    """About the largest x from 0 to 1 at which the falling `spare` is not negative."""
    found = least(lambda x: spare(1 - x), 0, 0.5, close=0.002, tries=12)
    return 0.0 if found is None else 1 - found


def _check(job: Job, aim: Aim) -> None:
    table, protection = job.table, job.protection
    if protection.noise.reconstruction is None and not (table.secrets and not aim.is_empty):
        raise InputError(
            'mechanism = "noise" needs something to meet: reconstruction under [noise], such as '
            "0.3, or private columns and a [budget]."
        )
    needed = MIN_ROWS if aim.leakage is not None else 0
    if table.rows < needed or table.persons.max() + 1 < LEAST_PERSONS:
        raise InputError(
            f"The table has too few people to measure what noise hides: at least {LEAST_PERSONS} "
            f"are needed, and {MIN_ROWS} rows for a leakage budget. Collect more."
        )
