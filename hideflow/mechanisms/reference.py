"""The joint mapping for a source without private columns, with P(S|X) from a reference sample.

The released rows' secrets are unknown, so the audit rehearses: it releases sample rows that look
like the source's, at the leakage computed for the real mapping, and attacks that.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Arrays, as_arrays, as_sparse
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import mapped
from hideflow.attacks.evidence.inspection import measure_cost, read_codes
from hideflow.attacks.results import Audit
from hideflow.blind.channel import Channel
from hideflow.curve import Curve, Point, Series
from hideflow.errors import BlockedError, InputError
from hideflow.estimate.conditional import Estimate, estimate
from hideflow.estimate.reference import Pooled, cut_like
from hideflow.guarantee import LIMITS, Check
from hideflow.information import entropy, mutual_information
from hideflow.mechanisms.blind import follows_among_tuples
from hideflow.mechanisms.draw import draw
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.mechanisms.planner import ZERO_DOUBT, Planner
from hideflow.mechanisms.tradeoff import NOTES, choices
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.solve.problem import Problem
from hideflow.solve.solution import Goal
from hideflow.table.encoded import MIN_ROWS, Encoded, check_estimable, encode
from hideflow.table.job import Job
from hideflow.table.tally import count_pairs

MOST_UNLIKE = 0.01  # the share of the source's rows that the sample may leave unspoken for
ASSUMED = (
    " The private values were known only for a separate sample, so the figures also assume that "
    "they go with the released columns in this table as they do there."
)


class ReferenceMapping(Mechanism):
    maps_tuples = True

    def estimate(self, cells: pa.Table, protection: Protection) -> Arrays:
        pooled = Pooled(encode(cells, protection), protection)
        check_estimable(pooled.sample)
        alike, unlike = pooled.shift()
        if alike.sum() < MIN_ROWS:
            raise InputError(
                f"Only {alike.sum():,} rows of the reference sample are like the source's, and "
                f"at least {MIN_ROWS} are needed. Use a larger sample from the same population, "
                "with its values spelt as in the source."
            )
        return vars(estimate(pooled.sample)) | {"alike": alike, "unlike": unlike}

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        found = _planner(job, estimate).plan(aim)
        guarantee = found.guarantee.model_copy(update={"limits": LIMITS + ASSUMED})
        # The audit needs the estimate, but not its simulated errors.
        kept = estimate | {"errors": estimate["errors"][:0]}
        return Plan(as_arrays(found.mapping) | kept, guarantee, found.projected)

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        return draw(job, as_sparse(plan))

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        table, mapping, codes = job.table, as_sparse(plan), read_codes(job.table, shown)
        outputs = draw(job, mapping).outputs
        assert outputs is not None
        follows = follows_among_tuples(job, codes, Channel(mapping, table.p_x), outputs)
        if follows.verdict != "pass":
            raise BlockedError(follows.reason)
        problem = _planner(job, plan).problem
        share = float((problem.leakages(mapping) / problem.entropies).max())
        found = _rehearsed(job, plan, share)
        return Audit(
            priors=found.priors,
            findings=found.findings,
            cost=measure_cost(table, codes),
            checks=[follows, _spoken_for(job, plan), *_arrival(job, problem, share)],
        )

    def curve(self, job: Job, estimate: Arrays, *, quick: bool) -> Curve:
        planner = _planner(job, estimate)
        points = [
            Point(
                distortion=choice.distortion,
                exposure=planner.share(choice),
                budget=budget,
                bound=None if choice.solution.by_descent else choice.solution.distortion_bound,
            )
            for budget, choice in choices(planner, quick=quick)
        ]
        return Curve(
            exposure="Share of the private information given away",
            figure="leakage",
            series=[Series(name="hideflow", basis="computed", points=points[::-1])],
            notes=NOTES[:1],
        )


@dataclass(frozen=True)
class _WithSecrets(Job):
    """The source, with the sample's secrets to plan for. Its labels are not its rows' own."""

    sample: Encoded

    @cached_property
    def table(self) -> Encoded:
        own, sample = super().table, self.sample
        table = replace(own, private=sample.private, secrets=sample.secrets, labels=sample.labels)
        vars(table)["all_secrets"] = sample.all_secrets
        return table


def _whole(arrays: Arrays) -> Estimate:
    return Estimate(arrays["chances"], arrays["errors"], arrays["reliance"])


def _planner(job: Job, arrays: Arrays) -> Planner:
    pooled = Pooled(job.table, job.protection)
    own = pooled.estimate_for(job.table, pooled.both.symbols[: job.table.rows], _whole(arrays))
    planner = Planner(_WithSecrets(job.cells, job.protection, job.noise, job.past, pooled.own), own)
    planner.margin = replace(planner.margin, rows=int(arrays["alike"].sum()))
    return planner


def _rehearsed(job: Job, plan: Arrays, share: float) -> Audit:
    pooled, alike = Pooled(job.table, job.protection), plan["alike"]
    key = hashlib.sha256(job.uniforms("rehearsal").min().tobytes()).digest()
    trial = Job.first(
        pooled.cells.filter(alike), cut_like(pooled.settings, pooled.own.private), key
    )
    own = pooled.estimate_for(trial.table, pooled.sample.symbols[alike], _whole(plan))
    # Private values that none of these rows has are left out.
    occurring = np.unique(pooled.own.labels[alike])
    chances = own.chances[:, occurring] / own.chances[:, occurring].sum(axis=1, keepdims=True)
    planner = Planner(trial, Estimate(chances, own.errors, own.reliance))
    mapping = planner.solver.solve(Goal(share=max(share, planner.problem.least_share))).mapping
    shown = draw(trial, mapping).cells
    for name in job.protection.keep:
        shown = shown.append_column(name, trial.cells[name])
    return attack(mapped.read(trial, shown, mapping))


def _arrival(job: Job, problem: Problem, share: float) -> Iterator[Check]:
    """A recipient can tell in which release a row first came, which a rehearsal cannot show."""
    budget, batches, table = job.protection.budget.leakage, job.past.batches, job.table
    if budget is None or not np.ptp(batches):
        return
    p_bx = count_pairs(batches, table.symbols, (batches.max() + 1, len(table.tuples))) / table.rows
    joints = [p_bx @ chances for chances in problem.secrets]
    told = max(mutual_information(joint) / entropy(joint.sum(axis=0)) for joint in joints)
    reason = (
        f"The release in which a row first came gives away a share of {told:.3f}, and the mapping "
        f"{share:.3f} (computed)"
    )
    if told + share <= (budget or ZERO_DOUBT):
        yield Check(name="arrival", verdict="pass", reason=f"{reason}.")
    else:
        reason += (
            f", together over the budget of {budget:g}. Leave out the new rows that differ from "
            "the rest."
        )
        yield Check(name="arrival", verdict="fail", reason=reason)


def _spoken_for(job: Job, plan: Arrays) -> Check:
    rows = job.past.new if job.past.new.any() else ~job.past.new
    unlike = float(max(plan["unlike"].mean(), plan["unlike"][rows].mean()))
    if unlike > MOST_UNLIKE:
        reason = (
            f"{unlike:.1%} of the rows are of kinds that the reference sample lacks or nearly "
            "lacks, so nothing shows what they give away. Use a sample that covers them, or "
            "release fewer or coarser columns."
        )
        return Check(name="reference", verdict="inconclusive", reason=reason)
    reason = (
        f"The attackers met a trial release of {plan['alike'].sum():,} reference rows like the "
        "source's. Not checked: the released rows' own private values, which are unknown."
    )
    return Check(name="reference", verdict="pass", reason=reason)


MECHANISM = ReferenceMapping()
