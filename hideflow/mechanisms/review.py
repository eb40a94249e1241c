"""The whole audit of a file: its mechanism's own, and what every release is checked for."""

import pyarrow as pa

from hideflow.arrays import Arrays
from hideflow.attacks.results import Audit
from hideflow.mechanisms.interface import Mechanism
from hideflow.table.job import Job
from hideflow.table.shipping import align


def review(mechanism: Mechanism, job: Job, shipped: pa.Table, plan: Arrays) -> Audit:
    return mechanism.audit(job, align(job, shipped), plan)
