"""Holding a reconstruction attack's result to the least error that was asked."""

import math
from collections.abc import Iterator

from hideflow.attacks.reconstruction import Reconstruction
from hideflow.guarantee import Check, Verdict

COLUMN_PART = 0.5  # of the stated error, which no single column may fall under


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
