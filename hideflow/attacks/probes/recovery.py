"""Reporting how well the numbers can be recovered, and holding that to the error asked."""

import math
from collections.abc import Iterator

import pyarrow as pa

from hideflow.attacks.evidence.numbers import denoise
from hideflow.attacks.results import Audit, Reconstruction
from hideflow.guarantee import Check, Exhibit, Verdict
from hideflow.table.job import Job

COLUMN_PART = 0.5  # of the stated error, which no single column may fall under
MAX_COLUMNS = 100  # past which only a mechanism or reader that asks for the attack pays for it


def probe(job: Job, shown: pa.Table, audit: Audit) -> None:
    """Most readers have run the attack already, to hand its numbers to the attackers."""
    if audit.reconstruction is None and not job.protection.has_baskets:
        numeric = sum(column.rule.kind == "number" for column in job.table.public)
        audit.reconstruction = denoise(job.table, shown)[0] if numeric <= MAX_COLUMNS else None
    if audit.reconstruction:
        audit.exhibits.append(exhibit(audit.reconstruction))


def checks(found: Reconstruction, least: float, rows: str = "") -> Iterator[Check]:
    """`rows` says which rows were scored, where not all were."""
    limits = [limit for each in found.attackers for limit in (each.error.low, each.error.high)]
    if not all(map(math.isfinite, [*limits, *found.columns.values()])):
        yield Check(name="reconstruction", verdict="fail", reason="A filter gave no usable result.")
        return
    error = found.error
    verdict: Verdict = (
        "pass" if error.low >= least else "fail" if error.high < least else "inconclusive"
    )
    relation = {"pass": "at least", "fail": "under", "inconclusive": "perhaps under"}[verdict]
    yield Check(
        name="reconstruction",
        verdict=verdict,
        reason=f"The strongest filter ({found.strongest.attacker}) is left with an error of "
        f"{error.value:.3f}{rows} (measured, 95% interval {error.low:.3f} to {error.high:.3f}), "
        f"{relation} the {least:g} that is asked.",
        tighten=None if verdict == "pass" else max(0.98 * error.low / least, 0.5),
    )
    name, weakest = min(found.columns.items(), key=lambda item: item[1])
    if weakest < COLUMN_PART * least:
        yield Check(
            name="reconstruction of one column",
            verdict="fail",
            reason=f"It recovers {name!r}{rows} with an error of {weakest:.3f}, under half of the "
            f"{least:g} that is asked.",
            tighten=max(0.98 * weakest / (COLUMN_PART * least), 0.5),
        )


def exhibit(found: Reconstruction) -> Exhibit:
    def spelled(figure: float | None) -> str:
        return "" if figure is None else f"{figure:.3f}"

    column, least = min(found.columns.items(), key=lambda item: item[1])
    return Exhibit(
        title="Recovering the numbers",
        basis="measured",
        text=[
            "An attacker filters the released numbers to get the true ones back. An error of 0 is "
            "an exact copy, and 1 is no better than guessing each column's mean.",
            f"The strongest ({found.strongest.attacker}) is left with an error of "
            f"{found.error.value:.3f}, and of {least:.3f} in {column!r}, its best column. "
            "The proved bounds bind only a filter of that rank.",
        ],
        header=["Attacker", "Error", "95% interval", "Rank", "Lower bound", "Upper bound"],
        rows=[
            [
                each.attacker,
                spelled(each.error.value),
                f"{each.error.low:.3f} to {each.error.high:.3f}",
                "" if each.k is None else str(each.k),
                spelled(each.lower_bound),
                spelled(each.upper_bound),
            ]
            for each in found.attackers
        ],
    )
