"""The recipient's manifest. It names no private column and holds no cell."""

from importlib.metadata import version
from typing import Any

from hideflow.policy.protection import Protection
from hideflow.report.record import Record

FORMAT = 1


def manifest(sha256: str, protection: Protection, record: Record) -> dict[str, Any]:
    """All but the release's id and file name, which a draft does not have yet."""
    if (result := record.result) is None or result.decisions[-1].verdict == "fail":
        raise ValueError("a candidate that failed its audit has no manifest")
    columns: list[dict[str, object]] = []
    if protection.release_id:
        role = "id" if protection.release_id is True else "pseudonym"
        columns += [{"name": name, "role": role} for name in protection.identifiers]
    for cost in result.audit.cost.columns:
        binning = {"bins": cost.bins, "released_as": protection.rule(cost.column).release}
        described = {"name": cost.column, "role": "public", "changed": round(cost.changed, 4)}
        columns.append(described | (binning if cost.bins else {}))
    columns += [{"name": name, "role": "keep"} for name in protection.keep]
    attacks = [found.released.share for found in result.audit.findings if found.gated]
    strongest = max(attacks, key=lambda share: share.high, default=())
    return {
        "format": FORMAT,
        "created": record.created.isoformat(),
        "hideflow": version("hideflow"),
        "file": {"sha256": sha256, "rows": record.rows},
        "columns": columns,
        "mechanism": protection.mechanism,
        "regime": result.regime and result.regime.name,
        "budget": protection.budget.model_dump(exclude_none=True),
        "leakage": {
            "computed": result.guarantee.leakage and round(result.guarantee.leakage, 5),
            "measured": {name: round(figure, 5) for name, figure in strongest},
        },
        "distortion": {"measured": round(result.audit.cost.distortion, 5)},
        "audit": result.decisions[-1].verdict,
        "limits": result.guarantee.limits,
    } | result.guarantee.disclosed
