"""What a terminal shows of a run. The report and `hideflow show` hold the rest."""

from collections.abc import Iterator

from hideflow.attacks.results import Audit
from hideflow.gate import Decision
from hideflow.guarantee import Guarantee
from hideflow.report.headline import (
    MOST_CELLS,
    Standing,
    most_exposed_secret,
    subject,
    was_rehearsed,
)
from hideflow.report.markup import percent
from hideflow.report.summary import cost_lines, rare_values, recovery, refutation

VERDICTS = {"pass": "passed", "fail": "failed", "inconclusive": "is inconclusive"}
# These restate the leakage, or describe releases that were not made.
THEORY = {
    "best_guess",
    "coefficient_bound",
    "fano_error",
    "information_limit",
    "least_correlation",
    "perfect_information",
    "score_gain",
    "zero_leakage_distortion",
}


def brief(guarantee: Guarantee, audit: Audit, decision: Decision) -> list[str]:
    passed = decision.verdict == "pass"
    worst = most_exposed_secret(audit)
    findings = [
        f"The audit {VERDICTS[decision.verdict]}. {decision.reason}",
        *(_expectations(guarantee, audit) if passed else ()),
        *(f"{prior.secret!r}: {rare_values(prior)}" for prior in audit.priors if prior.rare_values),
        recovery(audit) * (audit.cost.cells_changed > MOST_CELLS),  # as under noise
        *cost_lines(audit, passed, histograms=False),
    ]
    limits = " ".join(filter(None, [guarantee.limits, _findable(audit)]))
    attacks = [*_attacks(worst, audit), ""] if worst else []
    return [*attacks, *filter(None, findings), "", f"Limits: {limits}"]


def _attacks(worst: Standing, audit: Audit) -> Iterator[str]:
    file = "a trial release of the reference sample" if was_rehearsed(audit) else "this file"
    yield f"Guessing {subject(worst, audit).removesuffix(',')} (measured):"
    yield f"  {'with no data':<19} right {percent(worst.prior.accuracy)} of the time"
    for where, best in (("the original", worst.before), (file, worst.after)):
        yield (
            f"  from {where:<14} right {percent(best.accuracy)} of the time, "
            f"{percent(best.share)} of the secret learned"
        )
    informed = [found for found in audit.findings if found.known and not found.gated]
    if found := max(informed, key=lambda found: found.released.share.value, default=None):
        secret = repr(found.secret) if audit.priors[1:] else "it"
        yield (
            f"  Someone who also knows {' and '.join(map(repr, found.known))} learns "
            f"{percent(max(found.released.share.value, 0))} of {secret}, outside the budget."
        )


def _expectations(guarantee: Guarantee, audit: Audit) -> Iterator[str]:
    if secrets := guarantee.secrets:
        what = "Leakage" if guarantee.basis == "measured" else "Expected leakage"
        yield (
            f"{what}: {percent(max(secret.share for secret in secrets))}, or "
            f"{percent(max(secret.share_with_margin for secret in secrets))} with a margin for "
            f"error ({guarantee.basis}). {refutation(guarantee, audit)}"
        ).rstrip()
    for claim in guarantee.claims:
        if claim.name not in THEORY:
            yield f"{claim.text.removesuffix('.')} ({claim.basis})."


def _findable(audit: Audit) -> str:
    if audit.singling is None:
        return ""
    return (
        "Someone who knows a person's true values picks out their row "
        f"{percent(audit.singling.linked.value)} of the time (measured)."
    )
