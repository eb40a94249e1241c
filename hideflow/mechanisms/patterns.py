"""The patterns mechanism: generalize cells until no pattern emerges between the classes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hideflow.arrays import Arrays, Ints
from hideflow.attacks.audit import attack, guesses
from hideflow.attacks.evidence import written
from hideflow.attacks.interface import Guess
from hideflow.attacks.results import Audit
from hideflow.attacks.scoring.paired import advantage
from hideflow.errors import InputError
from hideflow.guarantee import Check, Claim, Guarantee, Verdict
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.mechanisms.standing import standing_cells
from hideflow.patterns import findings
from hideflow.patterns.contrast import read_classes
from hideflow.patterns.hiding import hide
from hideflow.patterns.problem import Problem
from hideflow.patterns.taxonomy import Paths, Taxonomy
from hideflow.policy.budget import Aim
from hideflow.policy.patterns import PatternOptions
from hideflow.sources.hierarchy import read_hierarchy
from hideflow.sources.values import as_text
from hideflow.table.column import Column
from hideflow.table.distances import covering_paths
from hideflow.table.job import Job

LIMITS = (
    "Patterns are hidden at the steward's thresholds, among the labels that the file shows. Mining "
    "at lower thresholds, in a part of the rows, or after merging labels finds patterns again. The "
    "columns still predict one another and anything that they predicted before, and this is not "
    "anonymization: most released cells are real cells."
)
METHOD = [
    "Some cells were replaced by a wider group that holds their true value. No cell is false, and "
    "no row was added or dropped.",
    "The rows to generalize were not picked at random. So the count of a value is a lower bound, "
    "and the rows that still show it are no fair sample of those that have it.",
]


class PatternHiding(Mechanism):
    by_row = ("rungs",)

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        start = standing_cells(job)
        problem = problem_of(job, start)
        nodes = hide(problem, problem.taxonomy.locate(start)[0], job.uniforms)
        guarantee = _guarantee(problem, nodes, _options(job)[1])
        return Plan({"rungs": nodes.astype(np.int32)}, guarantee)

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        taxonomy = problem_of(job, standing_cells(job)).taxonomy
        return Drawn(taxonomy.spell(plan["rungs"]).select(job.protection.public))

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        problem = problem_of(job, shown)
        nodes, truthful = problem.taxonomy.locate(shown)
        weights = [job.protection.rule(name).weight for name in job.protection.public]
        sight = written.read(job, shown, findings.cost(problem, nodes, weights))
        found = attack(sight, made := list(guesses(sight)))
        found.checks += [*findings.checks(problem, nodes, truthful), *_no_easier(job, shown, made)]
        found.exhibits += findings.exhibits(problem, nodes)
        return found


def _options(job: Job) -> tuple[PatternOptions, str]:
    options = job.protection.patterns
    assert options is not None  # the policy's own checks see to it
    return options, options.class_among(job.protection.private, job.protection.keep)


def problem_of(job: Job, shown: pa.Table) -> Problem:
    protection, (options, name) = job.protection, _options(job)
    for column in (*protection.public, name):
        if protection.rule(column).kind != "category":
            raise InputError(
                f'mechanism = "patterns" takes values as they are written, so set type = '
                f'"category" in [columns.{column}]. A hierarchy can group numbers into ranges.'
            )
    classes = read_classes((shown if name in protection.keep else job.cells)[name], name)[0]
    cells = job.cells.select([*protection.public, *(n for n in protection.keep if n != name)])
    hierarchies = {column.name: _hierarchy(column) for column in job.table.public}
    return Problem(Taxonomy(cells, hierarchies, shown), classes, job.past.drawn, options)


def _hierarchy(column: Column) -> Paths:
    if column.rule.hierarchy is None:
        return []
    paths = read_hierarchy(column.rule.hierarchy)
    covering_paths(column.name, as_text(column.cells), paths)
    if not all(label for path in paths for label in path[1:]):
        raise InputError(
            f"The hierarchy of column {column.name!r} has a group with no name, which would read "
            "as a missing cell. Name it, or repeat the level before it."
        )
    return paths


def _guarantee(problem: Problem, nodes: Ints, name: str) -> Guarantee:
    outcome = problem.outcome(nodes)
    before = len(problem.patterns(problem.taxonomy.leaves, problem.views[0]))
    after = len(problem.patterns(nodes, problem.views[0]))
    frequent = len(problem.distance.itemsets)
    figures = {
        "patterns_after": (
            after,
            f"Combinations of values that set one class of {name!r} apart from another, at your "
            f"thresholds, went from {before:,} to {after:,}.",
        ),
        "patterns_before": (before, f"Emerging patterns in the original: {before:,}."),
        "cells_generalized": (outcome.cells, f"Cells generalized: {outcome.cells:,}."),
        "itemsets_lost": (outcome.lost, f"Frequent itemsets lost: {outcome.lost} of {frequent:,}."),
        "recoding_distance": (outcome.distance, f"Recoding distance: {outcome.distance:.1f}."),
    }
    claims = [Claim(name=n, value=v, basis="computed", text=t) for n, (v, t) in figures.items()]
    return Guarantee(claims=claims, limits=LIMITS, method=METHOD)


def _no_easier(job: Job, shown: pa.Table, made: list[Guess]) -> Iterator[Check]:
    """A released class is predicted from the other columns, as if it were private."""
    name, new = _options(job)[1], job.past.new
    if name in job.protection.keep:
        roles = {"private": [name], "keep": [n for n in job.protection.keep if n != name]}
        job = replace(job, protection=job.protection.model_copy(update=roles))
        made = list(guesses(written.read(job, shown)))
    secret = next(secret for secret in job.table.secrets if secret.name == name)
    scopes = {"file": np.ones_like(new)} | ({"new rows": new} if 0 < new.sum() < len(new) else {})
    for scope, rows in scopes.items():
        gain = advantage(made, job.table, secret, rows)
        verdict: Verdict = "pass" if gain.low <= 0 else "fail"  # so that NaN fails
        yield Check(
            name=f"class in the {scope}",
            verdict=verdict,
            reason=f"{name!r} is {'no ' * (verdict == 'pass')}easier to predict from the {scope} "
            f"than from the original: the share learned changes by {gain.value:+.3f} (measured, "
            f"95% interval {gain.low:+.3f} to {gain.high:+.3f}).",
        )


MECHANISM = PatternHiding()
