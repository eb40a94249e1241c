"""The mapping mechanism where P(S, X) is known: OPT1 over the whole tuple."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Arrays, Ints, SparseMatrix, as_arrays, as_sparse
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import mapped
from hideflow.attacks.results import Audit
from hideflow.curve import Curve
from hideflow.estimate.conditional import Estimate, estimate
from hideflow.mechanisms.draw import pick_outputs, render_tuples
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.mechanisms.limits import check_solvable
from hideflow.mechanisms.planner import Planner
from hideflow.mechanisms.tradeoff import trade_off
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.encoded import check_estimable, encode
from hideflow.table.groups import regroup
from hideflow.table.job import Job


class JointMapping(Mechanism):
    maps_tuples = True

    def estimate(self, cells: pa.Table, protection: Protection) -> Arrays:
        check_estimable(table := encode(cells, protection))
        check_solvable(table, protection)
        return vars(estimate(table))

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        found = Planner(job, Estimate(**estimate), aim.allowance).plan(aim)
        return Plan(as_arrays(found.mapping), found.guarantee, found.projected)

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        """The ledger gets the outputs as drawn, which tell later attackers at least as much."""
        table, outputs = job.table, _outputs(job, as_sparse(plan))
        cells = render_tuples(job, regroup(job, outputs))
        return Drawn(cells, table.symbols, outputs)

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        return attack(mapped.read(job, shown, _with_moves(job, as_sparse(plan))))

    def curve(self, job: Job, estimate: Arrays, *, quick: bool) -> Curve:
        return trade_off(job, Estimate(**estimate), quick=quick)


def _outputs(job: Job, mapping: SparseMatrix) -> Ints:
    return pick_outputs(mapping, job.table.symbols, job.uniforms("mapping"))


def _with_moves(job: Job, mapping: SparseMatrix) -> SparseMatrix:
    """The mapping, followed by the share of each output's rows that moved to each other one."""
    if job.protection.isolation.group == 1:
        return mapping
    outputs, width = _outputs(job, mapping), mapping.shape[1]
    before, after = outputs[job.past.drawn], regroup(job, outputs)[job.past.drawn]
    counts = np.bincount(before, minlength=width)
    moves = sparse.csr_array((1 / counts[before], (before, after)), (width, width))
    return sparse.csr_array(mapping @ (moves + sparse.diags_array(1.0 * (counts == 0))))


MECHANISM = JointMapping()
