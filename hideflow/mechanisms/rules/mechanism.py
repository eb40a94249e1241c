"""The steps of rule hiding. The plan lists the edits, as numbers of rows and items."""

import json

import numpy as np
import pyarrow as pa

from hideflow.arrays import Arrays
from hideflow.attacks.results import Audit
from hideflow.errors import BlockedError
from hideflow.guarantee import Claim, Guarantee
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.mechanisms.rules.audit import audit
from hideflow.mechanisms.rules.setting import Setting, is_first
from hideflow.policy.budget import Aim
from hideflow.rules.hiding import hide, largest_k
from hideflow.rules.later_releases import hide_later
from hideflow.rules.task import Hidden, Task
from hideflow.sources.values import as_type
from hideflow.table.job import Job

LIMITS = (
    "The steward's chosen rules are not strong in this file at the steward's thresholds. Mining at "
    "lower thresholds can still find them among other rules, and outside knowledge can make one "
    "stand out. This is not anonymization: most released rows are real rows."
)
METHOD = [
    "Items were removed, added or substituted in some rows. A few itemsets are more or less "
    "frequent than they really are, so some association rules are missing and some are false."
]


class RuleHiding(Mechanism):
    by_row = ("rows", "items")

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        setting = Setting(job)
        task = setting.task(aim.distortion)
        hidden = _first(setting, task) if is_first(job) else _later(setting, task, job)
        memo = job.past.memo | setting.codec.write(hidden.twins)
        flips = task.rows ^ hidden.rows
        arrays: Arrays = {
            "rows": flips.owners,
            "items": flips.items.astype(np.int64),
            "memo": np.frombuffer(json.dumps(memo).encode(), np.uint8),
        }
        return Plan(arrays, Guarantee(claims=[_claim(task)], limits=LIMITS, method=METHOD))

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        setting = Setting(job)
        edited = setting.rows.flipped(plan["rows"], plan["items"])
        text = setting.catalog.cells(edited).take(np.argsort(setting.order))
        cells = {
            name: as_type(text[name], job.cells[name].type, name) for name in job.protection.public
        }
        return Drawn(pa.table(cells), memo=json.loads(plan["memo"].tobytes()))

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        return audit(job, shown, json.loads(plan["memo"].tobytes()))


def _first(setting: Setting, task: Task) -> Hidden:
    hidden = hide(task, setting.chance())
    if hidden.reached < task.k:
        k = largest_k(task, hidden.reached, setting.chance)
        raise BlockedError(
            f"k = {task.k} cannot be reached: too few blindage rules can be cloaked within the "
            "limit on changed items, or a hidden rule's supersets point to it and cannot be moved. "
            f"The largest that was reached is k = {k}. Set that, raise [budget] distortion, or "
            "make kept columns public."
        )
    return hidden


def _later(setting: Setting, task: Task, job: Job) -> Hidden:
    if not task.layout.editable.any():
        return Hidden(task.rows, {}, task.k)
    earlier = setting.codec.read(job.past.memo, task.sensitive)
    hidden = hide_later(task, earlier, setting.chance())
    if hidden.reached < task.k:
        raise BlockedError(
            f"k = {task.k} cannot be reached: only blindage rules from earlier releases can serve, "
            "and the new rows must keep their counts equal and a hidden rule's supersets out of "
            f"the zone. The largest that was reached is k = {hidden.reached}. Set that, or wait "
            "for more rows."
        )
    return hidden


def _claim(task: Task) -> Claim:
    if task.k == 1:
        text = "but with k = 1 a recipient who looks just under them may tell which were hidden"
    elif not task.layout.editable.any():
        text = "and the file adds no row, so it tells nothing beyond the earlier releases"
    else:
        text = (
            "and a recipient who guesses at one from the counts just under them is right at most "
            f"1 time in {task.k}"
        )
    text = f"None of the rules that you listed can be mined at your thresholds, {text}."
    return Claim(name="isolation_chance", value=1 / task.k, basis="computed", text=text)
