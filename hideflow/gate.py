"""Deciding on an audit, and trying again with a tighter budget when it does not pass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from hideflow.attacks.results import RARE_ROWS, Audit
from hideflow.errors import InputError
from hideflow.guarantee import Verdict
from hideflow.policy.budget import Aim, Budget

MAX_ATTEMPTS = 4
Candidate = TypeVar("Candidate")


class Decision(BaseModel):
    verdict: Verdict
    reason: str
    # What to scale the budget and the allowance by before another try, where that can help.
    tighten: float | None = None
    narrow: float | None = None


@dataclass(frozen=True)
class Attempt(Generic[Candidate]):
    candidate: Candidate
    projected: float
    audit: Audit


def decide(audit: Audit, budget: Budget) -> Decision:
    """The worst of the verdicts on the budget and on each check."""
    parts = [*_on_budget(audit, budget)]
    parts += [Decision(verdict=c.verdict, reason=c.reason, narrow=c.tighten) for c in audit.checks]
    if not parts:
        return Decision(
            verdict="fail", reason="Nothing was checked, so nothing can be vouched for."
        )
    verdict = min((part.verdict for part in parts), key=["fail", "inconclusive", "pass"].index)
    faults = [part for part in parts if part.verdict != "pass"]
    decision = Decision(verdict=verdict, reason=" ".join(part.reason for part in faults or parts))
    if not any(p.verdict == "fail" and not (p.tighten or p.narrow) for p in faults):
        decision.tighten = min((p.tighten for p in faults if p.tighten), default=None)
        decision.narrow = min((p.narrow for p in faults if p.narrow), default=None)
    if any(check.overlooked for check in audit.checks):
        decision.tighten = None
    return decision


def _on_budget(audit: Audit, budget: Budget) -> Iterator[Decision]:
    covered = {key for check in audit.checks for key in check.covers}
    attacked = any(finding.gated for finding in audit.findings)
    if budget.correlation is not None and "correlation" not in covered:
        yield Decision(verdict="fail", reason="Nothing checked the correlation budget.")
    if "leakage" in covered and not attacked:
        budget = Budget(distortion=budget.distortion)
    if budget.leakage is not None or budget.distortion is not None:
        yield _on_attacks(audit, budget)


def _on_attacks(audit: Audit, budget: Budget) -> Decision:
    gated = [finding for finding in audit.findings if finding.gated]
    limits = [limit for f in gated for limit in (f.released.share.low, f.released.share.high)]
    unattacked = budget.leakage is not None and not gated
    if unattacked or not all(map(math.isfinite, [*limits, audit.cost.distortion])):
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
    attempt: Callable[[Aim], Attempt[Candidate]], budget: Budget
) -> tuple[Attempt[Candidate], list[Decision]]:
    """The last attempt made, and the decision on each. Every one is held to the stated budget."""
    aim = budget.for_new_records
    latest = attempt(aim)
    decisions = [decide(latest.audit, budget)]
    while (decisions[-1].tighten or decisions[-1].narrow) and len(decisions) < MAX_ATTEMPTS:
        aim = _tightened(aim, decisions[-1], latest.projected)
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


def _tightened(aim: Aim, decision: Decision, projected: float) -> Aim:
    changes = {"allowance": aim.allowance * (decision.narrow or 1)}
    if decision.tighten and aim.leakage is None:
        changes["distortion"] = decision.tighten * (aim.distortion or 0)
    elif decision.tighten and aim.leakage is not None:
        changes["leakage"] = decision.tighten * min(projected, aim.leakage)
    return aim.model_copy(update=changes)


def _excess(attempt: Attempt[Candidate], budget: Budget) -> float:
    shares = [finding.released.share.high for finding in attempt.audit.findings if finding.gated]
    return max(shares, default=0) - (1 if budget.leakage is None else budget.leakage)
