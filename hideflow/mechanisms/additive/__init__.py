"""The noise mechanism: noise for numbers, and a mapping for categories and for missing cells."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Arrays
from hideflow.attacks.results import Audit
from hideflow.compiled import one_blas_thread
from hideflow.mechanisms.additive import categories
from hideflow.mechanisms.additive.audit import audit
from hideflow.mechanisms.additive.claims import guarantee
from hideflow.mechanisms.additive.columns import Numbers
from hideflow.mechanisms.additive.noisy import NoisyTable
from hideflow.mechanisms.additive.tuning import Tuner
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.numeric.channel import Setting
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.job import Job


class AdditiveNoise(Mechanism):
    def estimate(self, cells: pa.Table, protection: Protection) -> Arrays:
        return categories.estimate(cells, protection)

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        numbers = Numbers.of(job.table)
        mapped = categories.solve(job, numbers, estimate, aim)
        arrays = {} if mapped is None else categories.stored(mapped)
        with one_blas_thread():
            tuner = Tuner(job, numbers, categories.draw(job, numbers, arrays), mapped, aim)
            setting = tuner.choose()
            claimed, draw = guarantee(tuner, setting), tuner.noisy.draw(setting)
        # Settings alone, so that the plan holds no one's numbers. `draw` works out the rest again.
        arrays |= {
            "setting": np.array([setting.blur, setting.nats]),
            "rank": np.array([] if tuner.rank is None else [tuner.rank], np.int64),
            "noise": draw.covariance,
        }
        return Plan(arrays, claimed, tuner.projected(setting))

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        numbers, rank = Numbers.of(job.table), next(iter(plan["rank"].tolist()), None)
        with one_blas_thread():
            noisy = NoisyTable(job, numbers, categories.draw(job, numbers, plan), rank)
            return Drawn(noisy.cells(noisy.draw(Setting(*plan["setting"])).values))

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        return audit(job, shown, plan["noise"])


MECHANISM = AdditiveNoise()
