"""What the release flow asks of a mechanism."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import pyarrow as pa

from hideflow.arrays import Arrays, Ints
from hideflow.attacks.results import Audit
from hideflow.curve import Curve
from hideflow.guarantee import Guarantee
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.job import Job


@dataclass(frozen=True)
class Plan:
    arrays: Arrays  # all that `draw` and `audit` need; the steward keeps what lasts, as mapping.npz
    guarantee: Guarantee
    projected: float = 1.0  # the share that an audit's upper limit should stay under


@dataclass(frozen=True)
class Drawn:
    """Every source row's public cells. Those of rows outside `past.drawn` are ignored.

    Where the plan's arrays hold a sparse mapping (see `as_arrays`) among the table's own tuples,
    `symbols` and `outputs` give each row's place in it, for later audits and for erasure.
    """

    cells: pa.Table
    symbols: Ints | None = None
    outputs: Ints | None = None
    # Comes back as `past.memo` in the policy's next release. It may hold no cell.
    memo: dict[str, list[str]] = field(default_factory=dict)


class Mechanism(ABC):
    """Each step is a pure function of its arguments, because the flow caches and repeats them."""

    by_row: tuple[str, ...] = ()  # how the names begin of a plan's arrays that describe single rows
    maps_tuples = False  # whether a plan's arrays are a sparse P(y|x) among the table's tuples

    def lasting(self, plan: Arrays) -> Arrays:
        """What the steward keeps of a plan. It outlasts an erasure, so it may describe no row."""
        return {name: array for name, array in plan.items() if not name.startswith(self.by_row)}

    def estimate(self, cells: pa.Table, protection: Protection) -> Arrays:
        """What can be learned from the table whatever the budget, `[mapping]` and the gates."""
        return {}

    @abstractmethod
    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        """Raises InputError, with what is reachable, where the aim cannot be met."""

    @abstractmethod
    def draw(self, job: Job, plan: Arrays) -> Drawn:
        """All chance comes from `job.uniforms`."""

    @abstractmethod
    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        """`shown` is the shipped file in the source's order; all text, if the file is CSV."""

    def curve(self, job: Job, estimate: Arrays, *, quick: bool) -> Curve | None:
        """The trade-off for any budget, if there is one. A report asks for a `quick` one."""
        return None
