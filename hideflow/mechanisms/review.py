"""The whole audit of a file: its mechanism's own, and what every release is checked for."""

import pyarrow as pa

from hideflow.arrays import Arrays
from hideflow.attacks.audit import probe
from hideflow.attacks.results import Audit
from hideflow.mechanisms.interface import Mechanism
from hideflow.table.job import Job
from hideflow.table.shipping import align
from hideflow.utility.model import with_model


def review(mechanism: Mechanism, job: Job, shipped: pa.Table, plan: Arrays) -> Audit:
    shown = align(job, shipped)
    return completed(mechanism.audit(job, shown, plan), job, shown)


def completed(audit: Audit, job: Job, shown: pa.Table) -> Audit:
    probe(job, shown, audit)
    if job.protection.utility.target:
        audit = with_model(audit, job, shown, job.protection.utility)
    return audit
