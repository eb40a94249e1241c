"""The recipient's manifest. It names no private column and holds no cell."""

import json
from importlib.metadata import version

from hideflow.policy.protection import Protection
from hideflow.report.record import Record, Result

FORMAT = 1


def manifest(
    release_id: str, file: dict[str, str], protection: Protection, record: Record, result: Result
) -> bytes:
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
    strongest = max(attacks, key=lambda share: share.high)
    content = {
        "format": FORMAT,
        "id": release_id,
        "created": record.created.isoformat(),
        "hideflow": version("hideflow"),
        "file": {**file, "rows": record.rows},
        "columns": columns,
        "mechanism": protection.mechanism,
        "regime": result.regime.name,
        "budget": protection.budget.model_dump(exclude_none=True),
        "leakage": {
            "computed": round(result.guarantee.leakage, 5),
            "measured": {name: round(figure, 5) for name, figure in strongest},
        },
        "distortion": {"measured": round(result.audit.cost.distortion, 5)},
        "limits": result.guarantee.limits,
    }
    return json.dumps(content, indent=2, ensure_ascii=False).encode() + b"\n"
