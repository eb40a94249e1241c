"""The recipient's manifest. It names no private column and holds no cell."""

from importlib.metadata import version
from typing import Any

from hideflow.attacks.results import ColumnCost
from hideflow.policy.protection import Protection
from hideflow.report.record import Record, Result
from hideflow.table.bins import as_floats, bin_labels, spell
from hideflow.utility.figures import Figures

FORMAT = 1


def manifest(sha256: str, protection: Protection, record: Record) -> dict[str, Any]:
    """All but the release's id and file name, which a draft does not have yet."""
    if (result := record.result) is None or result.decisions[-1].verdict == "fail":
        raise ValueError("a candidate that failed its audit has no manifest")
    columns: list[dict[str, object]] = []
    if protection.release_id:
        role = "id" if protection.release_id is True else "pseudonym"
        columns += [{"name": name, "role": role} for name in protection.identifiers]
    # How much changed, and where, would help to tell hidden rules from their decoys.
    discreet = protection.mechanism == "rules"
    costs = {} if discreet else {cost.column: cost for cost in result.audit.cost.columns}
    for name in protection.public:
        treatment = _treatment(costs[name], protection, result) if name in costs else {}
        columns.append({"name": name, "role": "public"} | treatment)
    columns += [{"name": name, "role": "keep"} for name in protection.keep]
    return {
        "format": FORMAT,
        "created": record.created.isoformat(),
        "hideflow": version("hideflow"),
        "file": {"sha256": sha256, "rows": record.rows},
        "form": "baskets" if protection.has_baskets else "table",
        "columns": columns,
        "mechanism": protection.mechanism,
        "regime": result.regime and result.regime.name,
        **({} if discreet else _figures(protection, result)),
        "audit": result.decisions[-1].verdict,
        "method": result.guarantee.method,
        "limits": result.guarantee.limits,
    } | result.guarantee.disclosed


def bin_ranges(protection: Protection, record: Record, figures: Figures) -> dict[str, list[str]]:
    """Those that are no one person's values: the policy's own, or cut at common values."""
    measured = [] if _is_per_record(record.result) else figures.columns
    ranges = {column.name: column.common_bins for column in measured if column.common_bins}
    for name in protection.public:
        if (rule := protection.rule(name)).edges:
            ranges[name] = bin_labels(as_floats(rule.edges), rule.kind)
        if rule.special and name in ranges:
            marks = [f"the marker {spell(mark, rule.kind)}" for mark in as_floats(rule.special)]
            ranges[name] = [*ranges[name], *marks]
    return ranges


def _is_per_record(result: Result | None) -> bool:
    """That guarantee holds for a table of one row, so nothing measured on the table may leave."""
    return bool(result and result.regime and result.regime.name == "none")


def _treatment(cost: ColumnCost, protection: Protection, result: Result) -> dict[str, object]:
    described: dict[str, object] = {}
    if not _is_per_record(result):
        described |= {"changed": round(cost.changed, 4)}
    if cost.bins:
        described |= {"bins": cost.bins}
        if special := protection.rule(cost.column).special:
            described |= {"markers": len(special)}
        if protection.mechanism == "mapping":
            described |= {"released_as": protection.rule(cost.column).release}
    return described


def _figures(protection: Protection, result: Result) -> dict[str, object]:
    guarantee, budget = result.guarantee, protection.budget.model_dump(exclude_none=True)
    leakage = {guarantee.basis: guarantee.leakage and round(guarantee.leakage, 5)}
    if _is_per_record(result):
        distortion = {guarantee.basis: guarantee.distortion}
        return {"budget": budget, "leakage": leakage, "distortion": distortion}
    attacks = [found.released.share for found in result.audit.findings if found.gated]
    strongest = max(attacks, key=lambda share: share.high, default=())
    return {
        "budget": budget,
        "leakage": {**leakage, "measured": {name: round(figure, 5) for name, figure in strongest}},
        "distortion": {"measured": round(result.audit.cost.distortion, 5)},
    }
