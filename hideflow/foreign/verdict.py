"""Holding another tool's release to the limits that were stated."""

from dataclasses import dataclass

from hideflow.attacks.probes import recovery
from hideflow.attacks.results import Audit
from hideflow.errors import InputError
from hideflow.foreign.tables import Examined
from hideflow.gate import Decision, decide
from hideflow.policy.budget import Budget
from hideflow.policy.isolation import Isolation
from hideflow.policy.section import Share
from hideflow.report.summary import summarize_audit


class Limits(Isolation):
    leakage: Share | None = None
    distortion: Share | None = None
    reconstruction: Share | None = None

    @property
    def budget(self) -> Budget:
        return Budget(leakage=self.leakage, distortion=self.distortion)

    @property
    def isolation(self) -> Isolation:
        return Isolation(**self.model_dump(include={*Isolation.model_fields}))


@dataclass(frozen=True, repr=False)
class Audited:
    audit: Audit
    decision: Decision | None  # None where no limit was stated
    summary: list[str]

    @property
    def passed(self) -> bool:
        return self.decision is None or self.decision.verdict == "pass"

    def __repr__(self) -> str:
        return "\n".join(self.summary)


def conclude(examined: Examined, limits: Limits) -> Audited:
    audit, budget = examined.audit, limits.budget
    if limits.reconstruction is not None:
        if audit.reconstruction is None:
            raise InputError("A reconstruction limit needs a released column of numbers.")
        audit.checks += recovery.checks(audit.reconstruction, limits.reconstruction)
    decision = decide(audit, budget) if audit.checks or not budget.is_empty else None
    notes = [*examined.notes, ""] if examined.notes else []
    return Audited(audit, decision, [*notes, *summarize_audit(audit, decision)])
