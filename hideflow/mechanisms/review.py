"""The whole audit of a file: its mechanism's own, and what every release is checked for."""

import pyarrow as pa

from hideflow.arrays import Arrays
from hideflow.attacks import denoising, singling
from hideflow.attacks.isolation import isolation_attack
from hideflow.attacks.results import Audit
from hideflow.mechanisms.interface import Mechanism
from hideflow.table.job import Job
from hideflow.table.shipping import align
from hideflow.utility.model import with_model


def review(mechanism: Mechanism, job: Job, shipped: pa.Table, plan: Arrays) -> Audit:
    shown = align(job, shipped)
    return completed(mechanism.audit(job, shown, plan), job, shown)


def completed(audit: Audit, job: Job, shown: pa.Table) -> Audit:
    if audit.reconstruction:
        audit.exhibits.append(denoising.exhibit(audit.reconstruction))
    if not job.protection.has_baskets:
        audit.singling = singling.single_out(job.table, shown)
        audit.checks += singling.checks(audit.singling, job.protection.isolation)
        audit.exhibits.append(singling.exhibit(audit.singling))
    if job.protection.rules and job.protection.mechanism != "rules":
        checks, exhibits = isolation_attack(job.cells, shown, job.protection.rules)
        audit.checks += checks
        audit.exhibits += exhibits
    if job.protection.utility.target:
        audit = with_model(audit, job, shown, job.protection.utility)
    return audit
