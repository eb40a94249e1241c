"""The mapping mechanism where only the columns' domains are known: OPT4.

The mapping is a function of the policy. A record's release depends on that record alone.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from hideflow.arrays import Arrays, Flags, Floats, Ints
from hideflow.attacks.conformance import Draws, expected_counts
from hideflow.attacks.evidence.inspection import measure_cost, read_codes
from hideflow.attacks.results import Audit, Finding
from hideflow.blind.channel import Channel
from hideflow.blind.column import Domain
from hideflow.blind.goal import Goal, Solution
from hideflow.blind.prior_free import RecordChannel, solve_record
from hideflow.curve import Curve, Point, Series
from hideflow.errors import InputError
from hideflow.guarantee import Check, Claim, Guarantee
from hideflow.mechanisms import blind
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.policy.budget import Aim
from hideflow.table.declared import encode_declared
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job

LIMITS = (
    "The guarantee holds for any population and any secret, and for each record by itself, even "
    "against someone who knows some columns. It is an average: a record may leave unchanged. "
    "Several records of one person tell more than one. The number of rows is not hidden, nor is "
    "the release in which a row first came. It is not anonymization."
)
CURVE = [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1]


class PriorFreeMapping(Mechanism):
    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        table = _table(job)
        found = blind.within(_solver(table), aim, table.rows)
        arrays: Arrays = {"keep": np.array(found.mapping.keep)}
        for place, channel in enumerate(found.mapping.columns):
            arrays |= blind.channel_arrays(channel, f"{place} ")
        claims = list(_claims(found))
        guarantee = Guarantee(
            basis="proved",
            leakage=found.leakage,
            distortion=found.distortion,
            distortion_bound=found.distortion_bound,
            claims=[*claims, *_per_person(job, found.leakage)],
            limits=LIMITS + _gated(job) + blind.earlier_rows(job),
            method=_method(found.mapping),
            disclosed={claim.name: claim.value for claim in claims},
        )
        return Plan(arrays, guarantee)

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        table = _table(job)
        columns = zip(table.public, _outputs(job, table, _stored(plan, table)).T, strict=True)
        return Drawn(pa.table({c.name: c.render(codes, np.empty(0)) for c, codes in columns}))

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        table, drawn = _table(job), job.past.drawn
        mapping, codes = _stored(plan, table), read_codes(table, shown)
        redrawn = _outputs(job, table, mapping)[drawn]
        follows = _draws(table, mapping, drawn).check(codes[drawn], redrawn)
        audit = blind.attacked(job, shown, measure_cost(table, codes))
        # The bound is proved, so attackers can only refute it. Were the mapping tightened after
        # them, it would depend on the data.
        audit.findings = [found.model_copy(update={"gated": False}) for found in audit.findings]
        leakage, budget = mapping.leakage, blind.squared_limit(job.protection.budget)

        def excess(finding: Finding) -> float:
            share, own = finding.released.share, finding.rows == "new" or drawn.all()
            limit = budget if budget is not None else leakage if own else 1
            return blind.cautious(share.value, share.low) - limit

        audit.checks += [follows, _bounded(leakage, budget), blind.unrefuted(job, audit, excess)]
        return audit

    def curve(self, job: Job, estimate: Arrays, *, quick: bool) -> Curve:
        solved, stated = _solver(_table(job)), job.protection.budget.leakage
        budgets = {*CURVE[::3]} if quick else {*CURVE, *([] if stated is None else [stated])}
        found = {budget: solved(Goal(leakage=budget)) for budget in sorted(budgets, reverse=True)}
        points = [
            Point(distortion=s.distortion, exposure=s.leakage, budget=at, bound=s.distortion_bound)
            for at, s in found.items()
        ]
        return Curve(
            exposure="The most that is given away of any secret, as a share",
            figure="leakage",
            series=[Series(name="hideflow", basis="proved", points=points)],
            notes=["The distortion is that of the record which fares worst, on average."],
        )


def _table(job: Job) -> Encoded:
    return encode_declared(job.cells, job.protection)


def _solver(table: Encoded) -> Callable[[Goal], Solution[RecordChannel]]:
    domains = []
    for column, costs in zip(table.public, table.distance.tables, strict=True):
        try:
            domains.append(Domain(column.size, costs))
        except InputError as error:
            raise InputError(f"Column {column.name!r}: {error}") from None
    return partial(solve_record, domains, table.distance.weights)


def _stored(plan: Arrays, table: Encoded) -> RecordChannel:
    columns = (blind.stored_channel(plan, f"{place} ") for place in range(len(table.public)))
    return RecordChannel(float(plan["keep"]), tuple(columns))


def _outputs(job: Job, table: Encoded, mapping: RecordChannel) -> Ints:
    pairs = zip(table.public, mapping.columns, strict=True)
    apart = np.column_stack([blind.pick(way, c.codes, job, f"of {c.name}") for c, way in pairs])
    whole = job.uniforms("whole record") < mapping.keep
    return np.where(whole[:, None], table.tuples[table.symbols], apart)


def _draws(table: Encoded, mapping: RecordChannel, drawn: Flags) -> Draws:
    before, keep = table.tuples[table.symbols[drawn]], mapping.keep

    def expected(codes: Ints, channel: Channel) -> Floats:
        values = np.arange(len(channel.pool))
        mass = np.bincount(codes, minlength=len(values)).astype(float)
        return expected_counts(
            values, values, mass, lambda f: keep * f + (1 - keep) * channel.expect(f)
        )

    pairs = list(zip(before.T, mapping.columns, strict=True))
    staying = np.prod([channel.diagonal[codes] for codes, channel in pairs], axis=0)
    return Draws(
        [column.name for column in table.public],
        before,
        [expected(codes, channel) for codes, channel in pairs],
        float(np.sum(keep + (1 - keep) * staying)),
    )


def _bounded(leakage: float, limit: float | None) -> Check:
    fault = not leakage <= (1 if limit is None else limit) + blind.ROUNDING
    reason = f"The mapping gives away a share of at most {leakage:.4f} of any secret (proved)"
    if limit is not None:
        reason += f", {'over' if fault else 'within'} the budget"
    return Check(
        name="contraction",
        verdict="fail" if fault else "pass",
        reason=f"{reason}.",
        covers=["leakage", "correlation"],
    )


def _claims(found: Solution[RecordChannel]) -> Iterator[Claim]:
    text = (
        f"Whatever the secret, a released record gives away on average at most "
        f"{blind.at_most(100 * found.leakage, 1)}% of what the true record would."
    )
    yield Claim(name="contraction", value=found.leakage, basis="proved", text=text)
    text = (
        f"Its maximal correlation with its original is at most "
        f"{blind.at_most(found.correlation, 4)}. No mapping that changes every record this little "
        f"can promise under {found.lower_bound**0.5:.4f}."
    )
    yield Claim(name="correlation", value=found.correlation, basis="proved", text=text)
    if found.epsilon is not None and math.isfinite(found.epsilon):
        shown = blind.at_most(found.epsilon, 2)
        text = f"Each record drawn now has local differential privacy with ε = {shown}."
        yield Claim(name="epsilon", value=found.epsilon, basis="proved", text=text)


def _per_person(job: Job, leakage: float) -> Iterator[Claim]:
    """It depends on the table, so it is never disclosed."""
    if (most := int(np.bincount(job.table.persons).max())) > 1:
        together = 1 - (1 - leakage) ** most
        text = (
            f"One person has as many as {most:,} records. To someone who can pick them all out, "
            f"that many drawn this way give away at most {blind.at_most(100 * together, 1)}% of "
            "what the true ones would."
        )
        yield Claim(name="contraction_per_person", value=together, basis="proved", text=text)


def _gated(job: Job) -> str:
    protection = job.protection
    gates = protection.budget.distortion, protection.isolation.isolated, protection.isolation.linked
    if all(gate is None for gate in gates) and not protection.utility.target:
        return ""
    return " The proof is for the draw. That the file then passed the policy's gates can tell more."


def _method(mapping: RecordChannel) -> list[str]:
    drawn = "Each cell was drawn at random from its column's declared values, by itself."
    if mapping.keep:
        drawn = (
            f"Each row was kept with the chance {mapping.keep:.4f}. Otherwise its cells were drawn "
            "at random from their columns' declared values, each by itself."
        )
    return [
        f"{drawn} The file does not mark what changed.",
        "Histograms are not kept: rare values are too common, and some rows are not real. "
        "Associations between columns are weakened.",
    ]


MECHANISM = PriorFreeMapping()
