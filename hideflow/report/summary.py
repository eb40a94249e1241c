"""A release in plain words: what an attacker could do before, can do now, and what that cost."""

from collections.abc import Iterator

from hideflow.attacks.results import RARE_ROWS, Audit, Cost, Finding, Prior
from hideflow.gate import Decision
from hideflow.guarantee import Guarantee
from hideflow.report.headline import (
    Best,
    Standing,
    opening,
    standings,
    traceability,
    units,
    was_rehearsed,
)

MOST_BINNED = 8
NOT_MET = "The audit did not pass, so do not rely on what the mechanism expected:"


def summarize(guarantee: Guarantee, audit: Audit, decisions: list[Decision]) -> list[str]:
    passed = decisions[-1].verdict == "pass"
    tries = f" This was attempt {len(decisions)}, each tighter than the last." * (
        len(decisions) > 1
    )
    return [
        *_secrets(audit),
        *cost_lines(audit, passed),
        *[NOT_MET] * (not passed and bool(guarantee.secrets or guarantee.claims)),
        *([leakage_line(guarantee)] if guarantee.secrets else []),
        *filter(None, [refutation(guarantee, audit)]),
        *(f"{claim.text} ({claim.basis})" for claim in guarantee.claims),
        *_other_attacks(audit),
        f"Audit: {decisions[-1].verdict}. {decisions[-1].reason}{tries}",
        f"Limits: {guarantee.limits}",
        *_in_short(audit, decisions[-1], guarantee if passed else None),
    ]


def summarize_audit(audit: Audit, decision: Decision | None) -> list[str]:
    """Of a release that comes with no guarantee."""
    verdict = [f"Audit: {decision.verdict}. {decision.reason}"] if decision else []
    details = [*_secrets(audit), *cost_lines(audit, passed=False), *_other_attacks(audit)]
    return [*details, *verdict, *_in_short(audit, decision, None)]


def leakage_line(guarantee: Guarantee) -> str:
    worst = max(guarantee.secrets, key=lambda secret: secret.share)
    cautious = max(secret.share_with_margin for secret in guarantee.secrets)
    bound = guarantee.lower_bound_bits or 0
    least = f"leaks under {bound:.4f} bits"
    about = ""
    if len(guarantee.secrets) > 1:
        about = f" of {worst.secret!r}, the most exposed"
        least = f"keeps every share under {bound / worst.entropy_bits:.3f}"
    least = f". No mapping that changes this little {least}" * (bound > 0)
    basis = guarantee.basis + ", for the estimated distribution" * (guarantee.basis == "computed")
    return (
        f"Leakage{about}: {worst.bits:.4f} bits, down from {worst.unprotected_bits:.4f}. That is a "
        f"share of {worst.share:.3f}, or {cautious:.3f} with a margin for error{least} ({basis})."
    )


def refutation(guarantee: Guarantee, audit: Audit) -> str:
    """Empty unless an attacker did better than the computed leakage allows."""
    cautious = max((secret.share_with_margin for secret in guarantee.secrets), default=1)
    refuted = any(f.gated and f.released.share.low > cautious for f in audit.findings)
    return "Attackers learned more than that, so rely on the measured figures." * refuted


def _in_short(audit: Audit, decision: Decision | None, guarantee: Guarantee | None) -> list[str]:
    """Last, as a terminal shows the end."""
    unmet = decision is not None and decision.verdict != "pass"
    short = "The audit did not pass. " * unmet + opening(audit, guarantee, "this file")
    return ["", f"In short: {short}", *filter(None, [traceability(audit)])]


def _secrets(audit: Audit) -> list[str]:
    return [line for found in standings(audit) for line in (*_secret(found, audit), "")]


def _secret(standing: Standing, audit: Audit) -> list[str]:
    prior = standing.prior
    subject = f"the bin of {prior.secret!r}, and no finer" if prior.binned else repr(prior.secret)
    where = " on a trial release of the reference sample" * was_rehearsed(audit)
    lines = [
        f"Guessing {subject} (measured{where}; the best of {standing.attackers} attackers):",
        f"  with no data        right {prior.accuracy:.1%} of the time, AUC 0.500",
        f"  from the original   {_best(standing.before)}",
        f"  from the release    {_best(standing.after)}",
    ]
    lines += _informed([finding for finding in audit.findings if finding.secret == prior.secret])
    if prior.rare_values:
        lines.append(f"  {rare_values(prior)}")
    return lines


def rare_values(prior: Prior) -> str:
    return (
        f"{prior.rare_values} of its {prior.values} values ({prior.rare_rows} rows in all) have "
        f"under {RARE_ROWS} rows each, too rare to assess: the audit cannot vouch for them."
    )


def _informed(findings: list[Finding]) -> Iterator[str]:
    """The strongest attacker for each set of known columns."""
    told = set()
    for found in sorted(findings, key=lambda found: (found.gated, -found.released.share.value)):
        if found.from_known is None or (key := (*found.known, found.gated)) in told:
            continue
        told.add(key)
        everything = found.attacker == "knows all columns"
        columns = "every column" if everything else " and ".join(map(repr, found.known))
        person = "a person" + " in the new rows" * (found.rows == "new")
        yield (
            f"  Someone who knows {columns} for {person} "
            f"is right {found.from_known.accuracy.value:.1%} of the time without the release and "
            f"{found.released.accuracy.value:.1%} with it, and learns "
            f"{max(found.released.share.value, 0):.1%} of the secret from it."
            f"{' The budget does not limit that.' * (not found.gated)}"
        )


def _best(best: Best) -> str:
    return (
        f"right {best.accuracy:.1%} of the time, AUC {best.auc:.3f}, "
        f"{best.share:.1%} of the secret learned"
    )


def _other_attacks(audit: Audit) -> list[str]:
    lines = []
    if singling := audit.singling:
        lines.append(
            f"Singling out: the released columns isolate {singling.released.isolated:.1%} of "
            f"people (the original: {singling.original.isolated:.1%}), and the row nearest to a "
            f"person's true values is their own {singling.linked.value:.1%} of the time (measured)."
        )
    return [*lines, *filter(None, [recovery(audit)])]


def recovery(audit: Audit) -> str:
    if (found := audit.reconstruction) is None:
        return ""
    return (
        f"Recovering the numbers: the strongest attacker is left with an error of "
        f"{found.error.value:.3f}, where 0 is an exact copy and 1 a guess of the mean (measured)."
    )


def cost_lines(audit: Audit, passed: bool, *, histograms: bool = True) -> list[str]:
    cost = audit.cost
    if cost.cells_changed == 0:
        signs = [f.unprotected.bits.low > 0 for f in audit.findings if not f.known]
        needless = " No protection was needed: no attacker beat guessing, even on the original."
        return [
            f"Cost: no cell was changed.{needless * (passed and bool(signs) and not any(signs))}",
            *_binning(cost),
        ]
    # Where cells only became sets or ranges, a histogram's shift just repeats their share.
    traded = any(column.changed > column.histogram_shift + 1e-9 for column in cost.columns)
    shift = max((column.histogram_shift for column in cost.columns), default=0)
    moved = f" No histogram moved by more than {shift:.1%}." * (traded and histograms)
    return [
        f"Cost: {cost.cells_changed:.1%} of the {units(cost)} changed, in {cost.rows_changed:.1%} "
        f"of the rows (distortion {cost.distortion:.4f}).{moved}",
        *_binning(cost),
    ]


def _binning(cost: Cost) -> list[str]:
    moved = [column for column in cost.columns if column.binning_error]
    others = max(len(moved) - MOST_BINNED, 0)
    if others:
        moved = sorted(moved, key=lambda column: -(column.binning_error or 0))[:MOST_BINNED]
    binned = [f"{c.column!r} ({c.bins} bins) by {c.binning_error:.1%}" for c in moved]
    binned += [f"and {others:,} more by less"] * bool(others)
    return [
        f"Binning also moved values, on average, as a share of their range: {', '.join(binned)}."
    ] * bool(binned)
