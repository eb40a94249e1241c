"""The settings under which records are drawn, and which releases share them."""

import hashlib
import json
from typing import Literal, TypeVar

from pydantic import BaseModel

from hideflow.mechanisms.regime import Regime
from hideflow.policy.file import Policy
from hideflow.policy.protection import Protection

DEMANDS = {"isolation", "utility", "funnel", "noise", "rules", "patterns"}
Settings = TypeVar("Settings", bound=Protection)


class Terms(BaseModel):
    format: Literal[1] = 1
    name: str
    lineage: str  # releases with the same one share their draws
    method: str  # the mechanism, or the mapping's regime
    demands: str  # a digest of the other sections that its audit enforces
    id: str | None
    person: str | None
    release_id: bool | Literal["pseudonym"]
    file_format: str
    private: list[str]
    private_bins: dict[str, str]  # a digest of how each is cut, which says what the secret is
    limits_leakage: bool
    source_sha256: str
    edges: dict[str, list[float]] = {}
    memo: dict[str, list[str]] = {}
    entropy_bits: float = 0.0  # the least among the secrets
    unprotected_share: float = 0.0  # the most among them, in any release of the lineage
    redrawn: int = 0  # how often the lineage has drawn an edited record again


def terms_for(policy: Policy, source_sha256: str, regime: Regime | None) -> Terms:
    """Settings that only steer the solver, such as weights, may change within a lineage."""
    binning = {
        column: policy.rule(column).model_dump(mode="json", include={"bins", "special", "release"})
        | {"type": policy.rule(column).kind}
        for column in (*policy.private, *policy.public)
    }
    shape = [
        policy.name,
        [sorted(role) for role in (policy.private, policy.public, policy.keep)],
        binning,
        [policy.budget.leakage, policy.budget.distortion, policy.budget.correlation],
        policy.mechanism,
    ]
    demands = policy.model_dump(mode="json", include=DEMANDS, exclude_defaults=True)
    demands |= policy.mapping.model_dump(
        mode="json", include={"caps", "known"}, exclude_defaults=True
    )
    return Terms(
        name=policy.name,
        lineage=_digest(shape),
        method=regime.method if regime else policy.mechanism,
        demands=_digest(demands),
        id=policy.id,
        person=policy.person,
        release_id=policy.release_id,
        file_format=policy.format,
        private=policy.private,
        private_bins={name: _digest(binning[name]) for name in policy.private},
        limits_leakage=policy.budget.leakage is not None,
        source_sha256=source_sha256,
    )


def _digest(settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def with_edges(protection: Settings, edges: dict[str, list[float]]) -> Settings:
    """The same settings, with each column's bins fixed where an earlier release cut them."""
    fixed = {name: protection.rule(name).with_edges(cuts) for name, cuts in edges.items()}
    return protection.model_copy(update={"columns": protection.columns | fixed})
