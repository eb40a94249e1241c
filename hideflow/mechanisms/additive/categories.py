"""The part of a table that noise cannot protect: categories, and which cells are missing.

A mapping releases them first, within part of the budget. The numbers then get the rest, since
I(S; categories, numbers) = I(S; categories) + I(S; numbers | categories).
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from hideflow.arrays import Arrays, Ints
from hideflow.errors import InputError
from hideflow.mechanisms.additive.columns import Numbers
from hideflow.mechanisms.interface import Plan
from hideflow.mechanisms.mapping import MECHANISM as MAPPING
from hideflow.policy.budget import Aim
from hideflow.policy.columns import ColumnRule
from hideflow.policy.protection import Protection
from hideflow.table.encoded import encode
from hideflow.table.job import Job

PREFIX = "categories."
LEAST_PART, MOST_PART = 0.5, 0.8  # of the budget, by their share of the columns


@dataclass(frozen=True)
class Discrete:
    """What leaves of them."""

    categories: dict[str, pa.Array]
    states: Ints


def estimate(cells: pa.Table, protection: Protection) -> Arrays:
    numbers = Numbers.of(encode(cells, protection))
    cells, protection = _discrete(cells, protection, numbers)
    if not (protection.private and protection.public):
        return {}
    return MAPPING.estimate(cells, protection)


def solve(job: Job, numbers: Numbers, estimated: Arrays, aim: Aim) -> Plan | None:
    if not estimated or (aim.leakage is None and aim.distortion is None):
        return None
    part = _job(job, numbers)
    if aim.leakage is None:
        return MAPPING.solve(part, estimated, Aim(distortion=(aim.distortion or 0) / 2))
    share = 1 - len(numbers.columns) / len(job.protection.public)
    for fraction in (float(np.clip(share, LEAST_PART, MOST_PART)), 0.9):
        with suppress(InputError):  # small tables and kept columns need more of the budget
            return MAPPING.solve(part, estimated, Aim(leakage=aim.leakage * fraction))
    return MAPPING.solve(part, estimated, Aim(leakage=aim.leakage))


def stored(plan: Plan) -> Arrays:
    """Under names of their own, because this mapping is not among the whole table's tuples."""
    return {PREFIX + name: array for name, array in plan.arrays.items()}


def draw(job: Job, numbers: Numbers, plan: Arrays) -> Discrete:
    part = _job(job, numbers)
    mapping = {k.removeprefix(PREFIX): array for k, array in plan.items() if k.startswith(PREFIX)}
    cells = MAPPING.draw(part, mapping).cells if mapping else part.cells
    drawn = {name: cells[name].combine_chunks() for name in part.protection.public}
    states = numbers.states.copy()
    for j, name in enumerate(numbers.names):
        if name in drawn:
            states[:, j] = drawn.pop(name)
    return Discrete(drawn, states)


def _job(job: Job, numbers: Numbers) -> Job:
    cells, protection = _discrete(job.cells, job.protection, numbers)
    return Job(cells, protection, job.noise, replace(job.past, carried=None))


def _discrete(
    cells: pa.Table, protection: Protection, numbers: Numbers
) -> tuple[pa.Table, Protection]:
    """The table with each column of numbers reduced to its cells' states, if those differ."""
    public, rules = list(protection.public), dict(protection.columns)
    for column, states in zip(numbers.columns, numbers.states.T, strict=True):
        if np.ptp(states):
            cells = cells.set_column(cells.column_names.index(column.name), column.name, [states])
            rules[column.name] = ColumnRule(type="category", weight=column.rule.weight)
        else:
            public.remove(column.name)
    return cells, protection.model_copy(update={"public": public, "columns": rules})
