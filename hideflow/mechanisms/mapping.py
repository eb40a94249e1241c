"""The mapping mechanism where P(S, X) is known: OPT1 over the whole tuple."""

import pyarrow as pa

from hideflow.arrays import Arrays, as_arrays, as_sparse
from hideflow.attacks.audit import audit
from hideflow.attacks.results import Audit
from hideflow.estimate.conditional import Estimate, estimate
from hideflow.mechanisms.draw import draw
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.mechanisms.planner import plan
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.encoded import check_estimable, encode
from hideflow.table.job import Job


class JointMapping(Mechanism):
    def estimate(self, cells: pa.Table, protection: Protection) -> Arrays:
        check_estimable(table := encode(cells, protection))
        return vars(estimate(table))

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        found = plan(job.table, Estimate(**estimate), aim, job.protection.mapping, job.past.new)
        return Plan(as_arrays(found.mapping), found.guarantee, found.projected)

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        return draw(job, as_sparse(plan))

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        return audit(job, shown, as_sparse(plan))


MECHANISM = JointMapping()
