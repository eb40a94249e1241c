"""The audit of a file drawn from a mapping among the table's own tuples."""

from collections.abc import Sequence

import pyarrow as pa

from hideflow.arrays import SparseMatrix
from hideflow.attacks import acquaintance, insider, labelled, population
from hideflow.attacks.denoising import denoise
from hideflow.attacks.evidence import Attack, Evidence
from hideflow.attacks.inspection import drawn_symbols, measure_cost, read_codes
from hideflow.attacks.judging import judge
from hideflow.attacks.results import Audit
from hideflow.attacks.view import View
from hideflow.table.job import Job

ATTACKS: list[Attack] = [labelled.attack, population.attack, acquaintance.attack, insider.attack]


def audit(job: Job, shown: pa.Table, mapping: SparseMatrix) -> Audit:
    return audit_with(gather(job, shown, mapping), ATTACKS)


def gather(job: Job, shown: pa.Table, mapping: SparseMatrix) -> Evidence:
    """Raises BlockedError if the mapping could not have given the file."""
    table = job.table
    codes = read_codes(table, shown)
    outputs = drawn_symbols(table, codes, mapping, job.past)
    recovered, filtered = denoise(table, shown)
    views = (
        View(table.released, codes, None, filtered),
        View(table.released, table.tuples[table.symbols]),
    )
    return Evidence(job, *views, None, outputs, mapping, recovered)


def audit_with(evidence: Evidence, attacks: Sequence[Attack]) -> Audit:
    guesses = (guess for attack in attacks for guess in attack(evidence))
    cost = measure_cost(evidence.table, evidence.shown)
    found = judge(guesses, evidence.table, evidence.past, cost)
    return found.model_copy(update={"reconstruction": evidence.reconstruction})
