"""A job as a task of rule hiding."""

from functools import cached_property

import numpy as np
import pyarrow as pa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from hideflow.arrays import Floats
from hideflow.attacks.probes.isolation import SPELLING, numbered
from hideflow.errors import InputError
from hideflow.mechanisms.rules.memo import MemoCodec
from hideflow.mechanisms.standing import standing_cells
from hideflow.mining.association import Thresholds
from hideflow.policy.rules import Rules
from hideflow.rules.catalog import itemize
from hideflow.rules.proposals import Chance, Layout
from hideflow.rules.rows import Rows
from hideflow.rules.task import Task
from hideflow.table.job import Job


def section_of(job: Job) -> Rules:
    if job.protection.rules is None:
        raise InputError('mechanism = "rules" needs a [rules] section.')
    return job.protection.rules


def columns_of(job: Job) -> list[str] | None:
    protection = job.protection
    return None if protection.has_baskets else [*protection.public, *protection.keep]


def is_first(job: Job) -> bool:
    return bool(job.past.drawn.all()) and not job.past.memo


class Setting:
    """The rows as they stand, in the release's order, so that the source's order has no effect."""

    def __init__(self, job: Job) -> None:
        self._job, self.section, self.order = job, section_of(job), job.noise.order()
        cells = standing_cells(job).take(self.order)
        self.catalog, (self.rows,) = itemize([cells], columns_of(job))

    @cached_property
    def codec(self) -> MemoCodec:
        return MemoCodec(self.catalog.names, self._job.noise)

    def task(self, distortion: float | None) -> Task:
        catalog, section, protection = self.catalog, self.section, self._job.protection
        locked = np.zeros(len(catalog.names), bool)
        if catalog.columns is not None and catalog.attributes is not None:
            locked = catalog.attributes >= len(protection.public)
        layout = Layout(self._job.past.drawn[self.order], locked, catalog.attributes)
        limits = Thresholds(section.support, section.exact_confidence)
        task = Task(self.rows, layout, catalog.sensitive(section), limits, section.k, distortion)
        self._check(task)
        return task

    def chance(self) -> Chance:
        """AES in counter mode, under a key of its own for each of the policy's releases."""
        label = pa.array([str(self._job.past.generation)])
        key = bytes.fromhex(self._job.noise.pseudonyms(label, "\0choices")[0].as_py())
        stream = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()

        def uniforms(count: int) -> Floats:
            words = np.frombuffer(stream.update(bytes(8 * count)), "<u8")
            return np.asarray((words >> np.uint64(11)) / 2**53)

        return uniforms

    def _check(self, task: Task) -> None:
        """A misread file or a misspelt rule would publish the real rule untouched."""
        protection = self._job.protection
        for name in self.catalog.columns or []:
            if protection.rule(name).kind != "category":
                raise InputError(
                    f"Rules are made of exact values, so [columns.{name}] cannot be binned. Make "
                    'it type = "category", and put any ranges in the source.'
                )
        unknown = {
            number
            for number, rule in enumerate(self.section.hide, 1)
            if number not in task.sensitive.values()
            and self.codec.spell(rule.antecedent, rule.consequent) not in self._job.past.memo
        }
        if unknown:
            place = "basket" if protection.has_baskets else "public or kept column"
            raise InputError(
                f"No {place} has one of the items of {numbered([*unknown])}. {SPELLING}"
            )
        if protection.has_baskets and not protection.id and self.rows.width == 2:
            rows = Rows(self.rows)
            if is_first(self._job) and not any(rows.counts(rule)[0] for rule in task.sensitive):
                raise InputError(
                    "Every line has two items and none holds a sensitive rule, so these may be id "
                    'and item pairs. Give the file a header, and set id = "COLUMN".'
                )
