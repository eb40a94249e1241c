"""Deciding on an audit, and trying again with a tighter budget when it does not pass."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from hideflow.attacks.audit import RARE_ROWS, Audit
from hideflow.errors import InputError
from hideflow.policy.protection import Budget

MAX_ATTEMPTS = 4
Candidate = TypeVar("Candidate")


class Decision(BaseModel):
    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str
    # What to scale the budget by before another try, or None where that cannot help.
    tighten: float | None = None


@dataclass(frozen=True)
class Attempt(Generic[Candidate]):
    candidate: Candidate
    projected: float
    audit: Audit


def decide(audit: Audit, budget: Budget) -> Decision:
    gated = [finding for finding in audit.findings if finding.gated]
    limits = [limit for f in gated for limit in (f.released.share.low, f.released.share.high)]
    if not gated or not all(map(math.isfinite, [*limits, audit.cost.distortion])):
        return Decision(verdict="fail", reason="An attacker gave no usable result.")
    if budget.distortion is not None and audit.cost.distortion > budget.distortion:
        return Decision(
            verdict="fail",
            reason=f"The file's distortion, {audit.cost.distortion:.4f}, is over the budget of "
            f"{budget.distortion:g}.",
            tighten=0.98 * budget.distortion / audit.cost.distortion
            if budget.leakage is None
            else None,
        )
    if budget.leakage is None:
        return Decision(verdict="pass", reason="The file's distortion is within the budget.")

    surest = max(gated, key=lambda finding: finding.released.share.low)
    failed = surest.released.share.low > budget.leakage
    worst = surest if failed else max(gated, key=lambda finding: finding.released.share.high)
    share = worst.released.share
    found = (
        f"The strongest attacker ({worst.attacker}) learns a share of {share.value:.3f} of "
        f"{worst.secret!r}{' in the new rows' * (worst.rows == 'new')} "
        f"(measured, 95% interval {share.low:.3f} to {share.high:.3f})"
    )
    if failed or share.high > budget.leakage > 0:
        return Decision(
            verdict="fail" if failed else "inconclusive",
            reason=f"{found}, which {'is' if failed else 'may be'} over the budget of "
            f"{budget.leakage:g}.",
            tighten=max(0.95 * budget.leakage / share.high, 0.4) if budget.leakage else None,
        )
    for prior in audit.priors:
        if prior.values - prior.rare_values < 2:
            return Decision(
                verdict="inconclusive",
                reason=f"The values of {prior.secret!r} are too rare to assess: fewer than two of "
                f"them have {RARE_ROWS} rows, so no attack could show a leak. Add rows or "
                "merge values.",
            )
    within = (
        f"within the budget of {budget.leakage:g}" if budget.leakage else "no better than chance"
    )
    return Decision(verdict="pass", reason=f"{found}, {within}.")


def seek(
    attempt: Callable[[Budget], Attempt[Candidate]], budget: Budget
) -> tuple[Attempt[Candidate], list[Decision]]:
    """The last attempt made, and the decision on each. Every one is held to the stated budget."""
    aim = budget.for_new_records
    latest = attempt(aim)
    decisions = [decide(latest.audit, budget)]
    while (factor := decisions[-1].tighten) and len(decisions) < MAX_ATTEMPTS:
        if aim.leakage is None:
            aim = Budget(distortion=factor * (aim.distortion or 0))
        else:
            aim = Budget(
                leakage=factor * min(latest.projected, aim.leakage), distortion=aim.distortion
            )
        excess = _excess(latest, budget)
        try:
            latest = attempt(aim)
        except InputError:  # no tighter mapping exists, so the last decision stands
            break
        decisions.append(decide(latest.audit, budget))
        # Most of the excess is still there, so it comes from what no mapping of these rows changes.
        if decisions[-1].verdict == "fail" and _excess(latest, budget) > 0.6 * excess > 0:
            break
    return latest, decisions


def _excess(attempt: Attempt[Candidate], budget: Budget) -> float:
    shares = [finding.released.share.high for finding in attempt.audit.findings if finding.gated]
    return max(shares) - (1 if budget.leakage is None else budget.leakage)
