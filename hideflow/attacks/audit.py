"""The audit of a file drawn from a mapping among the table's own tuples."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hideflow.arrays import SparseMatrix
from hideflow.attacks import acquaintance, everyone, insider, population
from hideflow.attacks.denoising import denoise
from hideflow.attacks.evidence import Attack, Evidence, Whole
from hideflow.attacks.inspection import drawn_symbols, measure_cost, read_codes
from hideflow.attacks.judging import judge
from hideflow.attacks.results import Audit
from hideflow.attacks.view import View
from hideflow.guarantee import Exhibit
from hideflow.table.job import Job
from hideflow.table.sampling import choose
from hideflow.table.tally import distinct_rows

ATTACKS: list[Attack] = [
    everyone.attack,
    population.attack,
    acquaintance.attack,
    insider.attack,
]


def audit(job: Job, shown: pa.Table, mapping: SparseMatrix) -> Audit:
    return audit_with(gather(job, shown, mapping, sampled=True), ATTACKS)


def gather(job: Job, shown: pa.Table, mapping: SparseMatrix, *, sampled: bool = False) -> Evidence:
    """Raises BlockedError if the mapping could not have given each row of the file.

    With `sampled`, the evidence of a large table has the rows of some of its people.
    """
    codes = read_codes(job.table, shown)
    cost, (forms, form_of) = measure_cost(job.table, codes), distinct_rows(codes)
    del codes
    outputs, whole = drawn_symbols(job.table, forms, form_of, mapping, job.past), None
    if sampled and (chosen := choose(job)):
        whole = Whole(job, chosen, forms, form_of.astype(np.int32), outputs.astype(np.int32))
        rows = chosen.rows
        job, shown, form_of, outputs = (
            job.of_rows(rows),
            shown.take(rows),
            form_of[rows],
            outputs[rows],
        )
    table = job.table
    recovered, filtered = denoise(table, shown)
    views = (
        View(table.released, forms[form_of], None, filtered),
        View(table.released, table.tuples[table.symbols]),
    )
    return Evidence(job, *views, None, outputs, mapping, recovered, whole, cost)


def audit_with(evidence: Evidence, attacks: Sequence[Attack]) -> Audit:
    guesses = (guess for attack in attacks for guess in attack(evidence))
    cost = evidence.cost or measure_cost(evidence.table, evidence.shown)
    found = judge(guesses, evidence.table, evidence.past, cost, evidence.whole)
    if evidence.whole:
        found.exhibits.append(_sample(evidence.whole))
    return found.model_copy(update={"reconstruction": evidence.reconstruction})


def _sample(whole: Whole) -> Exhibit:
    chosen, new = whole.chosen, whole.job.past.new
    counts = {"All rows": (len(new), chosen.typical.sum())}
    if new.any() and not new.all():
        counts["New rows"] = (new.sum(), new[chosen.rows].sum())
    return Exhibit(
        title="The attacked sample",
        basis="measured",
        text=[
            "Every row of the file was checked against the mapping and earlier releases, and "
            "counted for the distortion and for singling out.",
            "Attackers were scored on a sample of whole people that the secret key chose. Their "
            "intervals, and the sizes of the most exposed groups, are those of the sample. The "
            "attackers who need only counts of tuples learned from every row.",
        ],
        header=["", "In the file", "Scored"],
        rows=[[name, f"{rows:,}", f"{scored:,}"] for name, (rows, scored) in counts.items()],
    )
