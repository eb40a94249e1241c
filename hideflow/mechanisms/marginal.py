"""The mapping mechanism where only P(X) is known: OPT3 over the whole tuple."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Arrays, Flags, Floats, Ints
from hideflow.attacks import dependence
from hideflow.attacks.evidence.inspection import measure_cost, read_codes
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.interface import Guess
from hideflow.attacks.results import Audit, Finding
from hideflow.blind.bounds import guessing_limit, information_limit
from hideflow.blind.channel import Channel
from hideflow.blind.correlation import squared_correlation_through
from hideflow.blind.goal import Goal, Solution
from hideflow.blind.marginal import MAX_FINE, solve_tuples
from hideflow.blind.redraw import best_redraw, resample
from hideflow.curve import Curve, Point, Series
from hideflow.estimate.sample import FOLDS
from hideflow.guarantee import Check, Claim, Guarantee, Verdict
from hideflow.mechanisms import blind
from hideflow.mechanisms.draw import render
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.policy.budget import Aim
from hideflow.solve.problem import Distance, deterministic
from hideflow.table.job import Job

LIMITS = (
    "The guarantee limits how strongly anything in a released row can be correlated with anything "
    "in the true one, for someone who knows nothing else about the person. It is not a share of a "
    "secret: a rare secret can lose much of what hides it. Someone who knows some columns can gain "
    "more, and several rows of one person tell more than one. It is not anonymization, as released "
    "rows are real rows. The figures rest on the distribution of the rows that came together, and "
    "the release in which a row first came is not hidden."
)
CURVE = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]


class MarginalMapping(Mechanism):
    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        table, histograms = job.table, job.protection.mapping.histograms
        p_x = np.bincount(table.symbols, _batch(job)) / _batch(job).sum()
        if aim.correlation is not None:
            aim = aim.model_copy(update={"correlation": aim.correlation * aim.allowance})
        solved = partial(_solve_among, p_x, table.distance, histograms)
        found = blind.within(solved, aim, table.rows)
        guarantee = Guarantee(
            distortion=found.distortion,
            distortion_bound=found.distortion_bound,
            claims=list(_claims(job, found)),
            limits=LIMITS + blind.earlier_rows(job),
            method=_method(found, histograms),
            disclosed={"correlation": round(found.correlation, 5)},
        )
        return Plan(blind.channel_arrays(found.mapping) | {"p_x": p_x}, guarantee)

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        outputs = _outputs(job, blind.stored_channel(plan))
        return Drawn(render(job, job.table.tuples[outputs]), job.table.symbols, outputs)

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        table, channel, codes = job.table, blind.stored_channel(plan), read_codes(job.table, shown)
        outputs = _outputs(job, channel)
        follows = blind.follows_among_tuples(job, codes, channel, outputs)
        correlation = squared_correlation_through(plan["p_x"], channel) ** 0.5
        informed = partial(_with_the_mapping, channel, plan["p_x"], outputs)
        more = [informed] if follows.verdict == "pass" else []
        audit = blind.attacked(job, shown, measure_cost(table, codes), more)
        values = {prior.secret: prior.values for prior in audit.priors}

        def excess(finding: Finding) -> float:
            bits = finding.released.bits
            # Without a budget, earlier rows were drawn at a ρ of their own.
            in_force = job.protection.budget.correlation
            if in_force is None:
                in_force = correlation if finding.rows == "new" or job.past.drawn.all() else 1
            limit = information_limit(in_force, values[finding.secret])
            return blind.cautious(bits.value, bits.low) - limit

        columns = dependence.measure(table, codes, job.past.drawn)
        audit.checks += [follows, _bounded(job, correlation, columns)]
        audit.checks += [blind.unrefuted(job, audit, excess), *_arrival(job)]
        audit.exhibits += [dependence.exhibit(columns, correlation)] if columns else []
        return audit

    def curve(self, job: Job, estimate: Arrays, *, quick: bool) -> Curve:
        p_x, distance = job.table.p_x, job.table.distance
        histograms, stated = job.protection.mapping.histograms, job.protection.budget.correlation
        points, plain = [], []
        for budget in sorted({*CURVE, *([] if quick or stated is None else [stated])})[::-1]:
            goal, bound = Goal(leakage=budget**2), None
            if histograms or (not quick and len(p_x) <= MAX_FINE):
                found = solve_tuples(p_x, distance, goal, histograms=histograms)
                distortion, bound = found.distortion, found.distortion_bound
            else:
                distortion = best_redraw(p_x, distance, goal)[1]
            points.append(Point(distortion=distortion, exposure=budget, budget=budget, bound=bound))
            plain.append(Point(distortion=resample(p_x, distance, goal)[1], exposure=budget))
        series = [Series(name="hideflow", basis="computed", points=points)]
        if not histograms:
            series.append(Series(name="With histograms kept", basis="computed", points=plain))
        return Curve(
            exposure="Maximal correlation between a row and its release",
            figure="correlation",
            budget="correlation",
            series=series,
        )


def _batch(job: Job) -> Flags:
    return job.past.drawn if job.past.drawn.any() else ~job.past.drawn


def _solve_among(
    p_x: Floats, distance: Distance, histograms: bool, goal: Goal
) -> Solution[Channel]:
    """Among the batch's own tuples. A recipient has seen the earlier ones, which give no cover."""
    used = np.flatnonzero(p_x)
    among = Distance.among(distance.inputs[used], distance.weights, distance.tables, 0 * used)
    found = solve_tuples(p_x[used], among, goal, histograms=histograms)
    placed, own = deterministic(used, len(p_x)), found.mapping
    direct = sparse.csr_array(placed.T @ own.direct @ placed).sorted_indices()
    return replace(found, mapping=Channel(direct, np.asarray(own.pool @ placed)))


def _arrival(job: Job) -> Iterator[Check]:
    """A recipient can tell in which release a row first came, and no mapping hides that."""
    budget, batches = job.protection.budget.correlation, job.past.batches
    if budget is None or not np.ptp(batches):
        return
    shown = np.tile(batches[:, None], len(job.table.released))
    found = dependence.measure(job.table, shown, np.ones(len(batches), bool))
    if over := [column for column in found if not column.low <= budget]:
        reason = (
            f"The release in which a row first came has a correlation of at least "
            f"{over[0].low:.3f} with its true {over[0].name} (measured), over the budget of "
            f"{budget:g}. Leave out the new rows that differ from the rest."
        )
        yield Check(name="arrival", verdict="fail", reason=reason)


def _outputs(job: Job, channel: Channel) -> Ints:
    return blind.pick(channel, job.table.symbols, job, "tuples")


def _claims(job: Job, found: Solution[Channel]) -> Iterator[Claim]:
    rho, least = found.correlation, found.lower_bound**0.5
    rivals = "keeps the histograms" if job.protection.mapping.histograms else "gives real rows"
    text = (
        f"On a scale from 0 (unrelated) to 1 (a perfect match), nothing in a released row is "
        f"correlated by more than {blind.at_most(rho, 3)} with the true row, or with any secret."
    )
    yield Claim(name="correlation", value=rho, basis="computed", text=text)
    text = f"No mapping that {rivals} and changes this little gets under {least:.3f}."
    yield Claim(name="least_correlation", value=least, basis="computed", text=text)
    bits, gain = information_limit(rho, 2), guessing_limit(rho, np.array([0.5, 0.5]))
    subject = "any yes-or-no secret"
    if secrets := job.table.secrets:
        p_s = np.bincount(secrets[-1].of_label[job.table.labels], _batch(job)) / _batch(job).sum()
        bits, gain = information_limit(rho, len(p_s)), guessing_limit(rho, p_s)
        subject = repr(secrets[-1].name)
    text = f"A row tells at most {blind.at_most(bits, 4)} bits about {subject}."
    yield Claim(name="information_limit", value=bits, basis="computed", text=text)
    text = (
        f"The chance of guessing {subject} rises by at most {blind.at_most(100 * gain, 1)} points."
    )
    yield Claim(name="guessing_limit", value=gain, basis="computed", text=text)


def _method(found: Solution[Channel], histograms: bool) -> list[str]:
    if histograms:
        return [
            f"Each row was kept with the chance {found.correlation:.4f}, and otherwise replaced by "
            "one picked at random from the rows that came with it. The file does not mark which "
            "rows changed.",
            "Histograms, and associations among the released columns, are kept up to the chance "
            "in the draws. Associations with anything joined to the rows are weakened.",
        ]
    return [
        "Each row was replaced at random by a real row, which may be its own. The file does not "
        "mark which rows changed.",
        "Histograms were not held fixed. Counts and associations are biased towards typical rows.",
    ]


def _bounded(job: Job, correlation: float, columns: list[dependence.Dependence]) -> Check:
    budget = job.protection.budget.correlation
    limit = correlation if budget is None else budget
    reason = f"The mapping's maximal correlation is {correlation:.4f} (computed)"
    fault = not correlation**2 <= limit**2 + blind.ROUNDING
    if budget is not None:
        reason += f", {'over' if fault else 'within'} the budget of {budget:g}"
    if over := [found for found in columns if not found.low <= limit]:
        reason += (
            f", but in the file that of {over[0].name} is at least {over[0].low:.3f} (measured)"
        )
    verdict: Verdict = "fail" if fault or over else "pass"
    return Check(name="correlation", verdict=verdict, reason=f"{reason}.", covers=["correlation"])


def _with_the_mapping(
    channel: Channel, p_x: Floats, outputs: Ints, sight: Sight
) -> Iterator[Guess]:
    table = sight.table
    by_tuple = deterministic(table.symbols).T.multiply((p_x / table.p_x)[table.symbols])
    chances = np.empty_like(sight.from_true_columns)
    for fold in range(FOLDS):
        joint = channel.push(by_tuple @ sight.population.counted[fold, sight.original.symbols])
        chances[sight.folds == fold] = joint[outputs[sight.folds == fold]] + 1e-300
    chances /= chances.sum(axis=1, keepdims=True)
    name = "model of the original, with the mapping"
    yield Guess(name, chances, sight.from_true_columns, drawn_only=True)


MECHANISM = MarginalMapping()
