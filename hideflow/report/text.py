"""The steward's report, as plain text."""

import textwrap

from hideflow.attacks.results import Finding
from hideflow.attacks.scores import Interval, Score
from hideflow.report.record import Record
from hideflow.report.summary import summarize

WIDTH = 100


def summary_lines(record: Record) -> list[str]:
    result, lines = record.result, record.intake.describe()
    if result is not None:
        lines += [""] * bool(lines) + summarize(result.guarantee, result.audit, result.decisions)
    told = result.decisions[-1].reason if result else ""
    if untold := (record.obstacle or "").removeprefix(told).strip():
        lines = [*lines, "", untold] if lines else [untold]
    return lines


def report_text(record: Record, heading: str) -> str:
    lines = [heading, "", *(wrap(line) for line in summary_lines(record)), "", "Validation"]
    for check in record.validation.findings:
        lines.append(
            f"  {'pass' if check.success else 'FAIL'}  {check.column}: {check.description}"
        )
    if (result := record.result) is not None:
        if result.regime:
            lines += ["", f"Regime: {result.regime.name}. {result.regime.reason}"]
        lines += ["", "Leakage (computed, for the estimated distribution)"]
        lines += [
            f"  {s.secret}: {s.bits:.4f} of {s.entropy_bits:.4f} bits, a share of {s.share:.4f}, "
            f"or {s.share_with_margin:.4f} with the margin for error; "
            f"kept columns leak {s.floor_bits:.4f} bits"
            for s in result.guarantee.secrets
        ]
        lines += ["", "Attacks (measured, with 95% intervals)"]
        lines += [line for finding in result.audit.findings for line in _finding(finding)]
        lines += ["", "Changes (measured)"]
        lines += [
            f"  {c.column}: {c.changed:.1%} of cells; histogram moved by {c.histogram_shift:.2%}"
            for c in result.audit.cost.columns
        ]
    return "\n".join(lines) + "\n"


def wrap(line: str, width: int = WIDTH) -> str:
    return textwrap.fill(line, width, subsequent_indent="    ", break_on_hyphens=False)


def _finding(finding: Finding) -> list[str]:
    known = "" if finding.gated else f" ({', '.join(finding.known)}; not gated)"
    scores = {"original": finding.unprotected, "release": finding.released}
    if finding.from_known is not None:
        scores["known alone"] = finding.from_known
    rows = [f"    {name:<12}{_score(score)}" for name, score in scores.items()]
    return [f"  {finding.secret}: {finding.attacker}{known}, on {finding.rows} rows", *rows]


def _score(score: Score) -> str:
    figures = {"bits": score.bits, "AUC": score.auc, "accuracy": score.accuracy}
    return "  ".join(f"{name} {_interval(figure)}" for name, figure in figures.items())


def _interval(figure: Interval) -> str:
    return f"{figure.value:.3f} [{figure.low:.3f}, {figure.high:.3f}]"
