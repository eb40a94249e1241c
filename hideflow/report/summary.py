"""A release in plain words: what an attacker could do before, can do now, and what that cost."""

from hideflow.attacks.results import RARE_ROWS, Audit, Cost, Prior
from hideflow.attacks.scores import Score
from hideflow.gate import Decision
from hideflow.guarantee import Guarantee


def summarize(guarantee: Guarantee, audit: Audit, decisions: list[Decision]) -> list[str]:
    lines = [line for prior in audit.priors for line in (*_secret(prior, audit), "")]
    passed = decisions[-1].verdict == "pass"
    tries = f" This was attempt {len(decisions)}, each tighter than the last." * (
        len(decisions) > 1
    )
    return [
        *lines,
        *_cost(audit, passed),
        *([_leakage(guarantee, audit)] if guarantee.secrets else []),
        *(f"{claim.text} ({claim.basis})" for claim in guarantee.claims),
        f"Audit: {decisions[-1].verdict}. {decisions[-1].reason}{tries}",
        f"Limits: {guarantee.limits}",
    ]


def _leakage(guarantee: Guarantee, audit: Audit) -> str:
    worst = max(guarantee.secrets, key=lambda secret: secret.share)
    cautious = max(secret.share_with_margin for secret in guarantee.secrets)
    bound = guarantee.lower_bound_bits or 0
    least = f"leaks under {bound:.4f} bits"
    about = ""
    if len(guarantee.secrets) > 1:
        about = f" of {worst.secret!r}, the most exposed"
        least = f"keeps every share under {bound / worst.entropy_bits:.3f}"
    refuted = any(f.gated and f.released.share.low > cautious for f in audit.findings)
    return (
        f"Leakage{about}: {worst.bits:.4f} bits, down from {worst.unprotected_bits:.4f}. That is a "
        f"share of {worst.share:.3f}, or {cautious:.3f} with a margin for error. No mapping that "
        f"changes this little {least} (computed, for the estimated distribution)."
    ) + " Attackers learned more than that, so rely on the measured figures." * refuted


def _secret(prior: Prior, audit: Audit) -> list[str]:
    subject = f"the bin of {prior.secret!r}, and no finer" if prior.binned else repr(prior.secret)
    strangers = audit.strangers(prior.secret)
    lines = [
        f"Guessing {subject} (measured; the best of {len(strangers)} attackers):",
        f"  with no data        right {prior.accuracy:.1%} of the time, AUC 0.500",
        f"  from the original   {_best([finding.unprotected for finding in strangers])}",
        f"  from the release    {_best([finding.released for finding in strangers])}",
    ]
    for finding in audit.findings:
        if finding.secret == prior.secret and finding.from_known is not None:
            columns = "every column" if finding.gated else " and ".join(map(repr, finding.known))
            lines.append(
                f"  Someone who knows {columns} for a person goes from AUC "
                f"{finding.from_known.auc.value:.3f} to {finding.released.auc.value:.3f} "
                "with the release."
            )
    if prior.rare_values:
        lines.append(
            f"  {prior.rare_values} of its {prior.values} values ({prior.rare_rows} rows in all) "
            f"have under {RARE_ROWS} rows each, too rare to assess: "
            "the audit cannot vouch for them."
        )
    return lines


def _best(scores: list[Score]) -> str:
    accuracy, auc = max(s.accuracy.value for s in scores), max(s.auc.value for s in scores)
    share = max(0, *(s.share.value for s in scores))
    return f"right {accuracy:.1%} of the time, AUC {auc:.3f}, {share:.1%} of the secret learned"


def _cost(audit: Audit, passed: bool) -> list[str]:
    cost = audit.cost
    if cost.cells_changed == 0:
        signs = [f.unprotected.bits.low > 0 for f in audit.findings if not f.known]
        needless = " No protection was needed: no attacker beat guessing, even on the original."
        return [
            f"Cost: no cell was changed.{needless * (passed and bool(signs) and not any(signs))}",
            *_binning(cost),
        ]
    shift = max((column.histogram_shift for column in cost.columns), default=0)
    return [
        f"Cost: {cost.cells_changed:.1%} of the public cells changed, in {cost.rows_changed:.1%} "
        f"of the rows (distortion {cost.distortion:.4f}). "
        f"No histogram moved by more than {shift:.1%}.",
        *_binning(cost),
    ]


def _binning(cost: Cost) -> list[str]:
    binned = [
        f"{column.column!r} ({column.bins} bins) by {column.binning_error:.1%}"
        for column in cost.columns
        if column.binning_error
    ]
    return [
        f"Binning also moved values, on average, as a share of their range: {', '.join(binned)}."
    ] * bool(binned)
