"""Choosing the columns to map, and how: all together where their tuples are few, else by groups."""

from dataclasses import replace

import numpy as np

from hideflow.arrays import Arrays
from hideflow.errors import InputError
from hideflow.guarantee import Claim
from hideflow.mechanisms.interface import Plan
from hideflow.mechanisms.mapping import MECHANISM as JOINT
from hideflow.mechanisms.margin import STANDARD_ERRORS, rounded_up
from hideflow.mechanisms.planner import ZERO_DOUBT
from hideflow.mechanisms.reduced.claims import MEMO, described
from hideflow.mechanisms.reduced.parts import draw_codes, narrowed, with_kept
from hideflow.policy.budget import Aim
from hideflow.progress import progress
from hideflow.table.job import Job
from hideflow.table.tally import distinct_rows
from hideflow.wide.choice import Choice
from hideflow.wide.crossed import telling_pairs
from hideflow.wide.reading import read
from hideflow.wide.screen import Screen
from hideflow.wide.survey import Survey
from hideflow.wide.tuning import Trial, Tuner

FAINT_PART = 0.5  # of the budget, that passed columns may use up
JOINT_COLUMNS = 12
JOINT_CELLS = 100_000  # tuples times private values


def plan_for(job: Job, survey: Survey, aim: Aim) -> Plan:
    table, choice = job.table, Choice(survey.mapped, survey.links)
    if aim.leakage is not None and table.keep and survey.floors.max() > aim.leakage > 0:
        raise InputError(
            f"leakage = {aim.leakage:g} cannot be met: the kept columns alone leak about "
            f"{rounded_up(survey.floors.max())}. Raise the budget, or move some of them to public."
        )
    # Among rows that were protected, an audit could miss that new ones leak through these.
    earlier = np.isin([column.name for column in table.released], job.past.memo.get(MEMO, []))
    choice = choice.including(table, np.flatnonzero(earlier))
    if aim.leakage and survey.faint > FAINT_PART * aim.allowance * aim.leakage:
        progress.info("Many columns each tell a little, so all are mapped.")
        choice = replace(choice, mapped=np.arange(len(table.released)) >= len(table.keep))
    plan = _plan(job, survey, choice, aim)
    if aim.allowance == 1:
        return plan
    # An audit found that the remainder tells, so look at a trial release as it did.
    random, everything = np.random.default_rng(3), np.arange(len(table.released))
    codes = draw_codes(job, plan.arrays, everything, lambda _: random.random(table.rows))
    found = read(table, Screen(table.released, codes), survey.folds, with_kept(job, choice.mapped))
    crossed = telling_pairs(table, codes, found.chances)
    wider = choice.widened(table, found).including(table, crossed.ravel(), crossed)
    if len(crossed) or wider.exceeds(choice):
        plan = _plan(job, survey.crossing(table, crossed), wider, aim)
    return replace(plan, arrays=plan.arrays | {"retried": np.array(True)})


def _plan(job: Job, survey: Survey, choice: Choice, aim: Aim) -> Plan:
    table, count = job.table, int(choice.mapped.sum())
    values = sum(int(secret.of_label.max()) + 1 for secret in table.secrets)
    about: Arrays = {"mapped": choice.mapped, "links": choice.links, "telling": survey.telling}
    about["crossed"] = survey.crossed
    # The ordinary mapping's model cannot learn a pair cell by cell.
    if 0 < count <= JOINT_COLUMNS and not len(survey.crossed):
        tuples = len(distinct_rows(table.tuples[:, with_kept(job, choice.mapped)])[0])
        if tuples * values <= JOINT_CELLS:
            plan = _together(job, survey, choice, aim)
            return replace(plan, arrays=plan.arrays | about)
    trial = _by_groups(job, survey, choice, aim)
    if not trial.arrays:
        choice = Choice.none(table)
        about |= {"mapped": choice.mapped, "links": choice.links}
    return Plan(trial.arrays | about, described(job, survey, choice, trial), trial.projected)


def _together(job: Job, survey: Survey, choice: Choice, aim: Aim) -> Plan:
    """The ordinary mapping of the narrowed table, within what the passed columns leave."""
    narrow, faint = narrowed(job, choice.mapped), float(survey.faint)
    weight = float(job.table.distance.weights[choice.mapped[len(job.table.keep) :]].sum())
    if len(narrow.protection.public) == len(job.protection.public):
        faint = 0.0
    inner = Aim(
        leakage=None if aim.leakage is None else max(aim.leakage - faint, 0.0),
        distortion=None if aim.leakage is not None else min((aim.distortion or 0) / weight, 1.0),
    )
    plan = JOINT.solve(narrow, JOINT.estimate(job.cells, narrow.protection), inner)
    secrets = plan.guarantee.secrets
    trial = Trial(
        plan.arrays,
        (plan.guarantee.distortion or 0) * weight,
        np.array([secret.share for secret in secrets]) + faint,
        np.array([secret.share_with_margin for secret in secrets]) + faint,
        plan.projected + faint,
    )
    _check_both(job, aim, trial)
    guarantee = described(job, survey, choice, trial, plan.guarantee.method)
    share = plan.guarantee.leakage or 0
    text = f"The mapped and kept columns, without the passed ones, leak a share of {share:.3f}."
    guarantee.claims.append(Claim(name="mapped_leakage", value=share, basis="computed", text=text))
    return Plan(plan.arrays, guarantee, trial.projected)


def _by_groups(job: Job, survey: Survey, choice: Choice, aim: Aim) -> Trial:
    tuner = Tuner(job.table, survey, choice, _audited(job))
    best = tuner.untouched
    if not choice.mapped.any() or best.projected <= (aim.leakage or 0):
        return best
    if aim.leakage is None:
        most = aim.distortion or 0
        return tuner.for_distortion(max(most - _chance_in(job, most), most / 2))
    best = tuner.for_leakage(aim.leakage)
    if best.projected > (aim.leakage or ZERO_DOUBT):
        raise InputError(
            f"leakage = {aim.leakage:g} cannot be vouched for by mapping {choice.mapped.sum():,} "
            f"columns in groups. About {rounded_up(best.projected * 1.1)} is reachable. Raise the "
            "budget, add rows, release fewer columns, or set reduce = false under [wide]."
        )
    _check_both(job, aim, best)
    return best


def _check_both(job: Job, aim: Aim, trial: Trial) -> None:
    needed = trial.distortion + _chance_in(job, trial.distortion)
    if aim.leakage is not None and aim.distortion is not None and needed > aim.distortion:
        raise InputError(
            f"The two budgets cannot both be met. leakage = {aim.leakage:g} needs "
            f"distortion = {rounded_up(needed)}. Raise one of them."
        )


def _audited(job: Job) -> int:
    return int(job.past.new.sum()) or job.table.rows


def _chance_in(job: Job, distortion: float) -> float:
    """How far the file's distortion may pass a trial's. A row's cells tend to change together."""
    return float((STANDARD_ERRORS + 1) * distortion * np.sqrt(10 / _audited(job)))
