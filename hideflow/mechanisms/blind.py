"""What the mappings that are chosen without seeing a secret have in common."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.optimize import brentq

from hideflow.arrays import Arrays, Ints, as_arrays, as_sparse
from hideflow.attacks.audit import attack, guesses
from hideflow.attacks.conformance import Draws, expected_counts, safe_mean
from hideflow.attacks.evidence import written
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.interface import Guess
from hideflow.attacks.results import Audit, Cost, Finding
from hideflow.blind.channel import Channel
from hideflow.blind.goal import Goal, Mapping, Solution
from hideflow.errors import InputError
from hideflow.guarantee import Check
from hideflow.mechanisms.draw import pick_outputs
from hideflow.mechanisms.margin import rounded_up
from hideflow.policy.budget import Budget
from hideflow.table.encoded import MIN_ROWS
from hideflow.table.job import Job

OVER_DISTORTION = 1e-3  # the risk that chance takes a file past its distortion budget
# An interval is stretched this far before it refutes a proof, as there are many attackers.
REFUTING = 2.0
ROUNDING = 1e-9


def within(
    solved: Callable[[Goal], Solution[Mapping]], budget: Budget, rows: int
) -> Solution[Mapping]:
    """The least distortion that the privacy budgets allow, or else the most privacy.

    The gate on distortion must almost never act. It would pass the draws that changed least, so
    a file that shipped would tell more than its mapping does.
    """
    aimed = partial(safe_mean, rows=rows, risk=OVER_DISTORTION)
    if (limit := squared_limit(budget)) is None:
        return solved(Goal(distortion=aimed(budget.distortion or 0)))
    found = solved(Goal(leakage=limit))
    if budget.distortion is not None and found.distortion > aimed(budget.distortion):
        needed = brentq(lambda stated: aimed(stated) - min(found.distortion, 1), 0, 1)
        reachable = solved(Goal(distortion=aimed(budget.distortion)))
        key, figure = "leakage", reachable.leakage
        if budget.leakage != limit:
            key, figure = "correlation", reachable.correlation
        raise InputError(
            f"The budgets cannot all be met. This {key} needs distortion = "
            f"{rounded_up(needed)}, and distortion = {budget.distortion:g} reaches "
            f"{key} = {rounded_up(figure)}. Raise one of them."
        )
    return found


def squared_limit(budget: Budget) -> float | None:
    """The most that ρ² or η may be."""
    limits = [budget.leakage, budget.correlation and budget.correlation**2]
    return min((limit for limit in limits if limit is not None), default=None)


def channel_arrays(channel: Channel, prefix: str = "") -> Arrays:
    arrays = as_arrays(channel.direct) | {"pool": channel.pool}
    return {prefix + name: array for name, array in arrays.items()}


def stored_channel(plan: Arrays, prefix: str = "") -> Channel:
    own = {name.removeprefix(prefix): a for name, a in plan.items() if name.startswith(prefix)}
    return Channel(as_sparse(own), own["pool"])


def pick(channel: Channel, inputs: Ints, job: Job, purpose: str) -> Ints:
    """Each record's output."""
    ways = sparse.hstack([channel.direct, sparse.csr_array(channel.redrawn[:, None])], "csr")
    direct = pick_outputs(sparse.csr_array(ways), inputs, job.uniforms(f"mapping {purpose}"))
    pool = sparse.csr_array(channel.pool[None])
    pooled = pick_outputs(pool, 0 * inputs, job.uniforms(f"pool {purpose}"))
    return np.where(direct < len(channel.pool), direct, pooled)


def follows_among_tuples(job: Job, shown: Ints, channel: Channel, outputs: Ints) -> Check:
    """For a mapping among the table's own tuples, from which the key draws `outputs`."""
    table, drawn = job.table, job.past.drawn
    mass = np.bincount(table.symbols[drawn], minlength=len(table.tuples)).astype(float)
    draws = Draws(
        [column.name for column in table.released],
        table.tuples[table.symbols[drawn]],
        [expected_counts(codes, codes, mass, channel.expect) for codes in table.tuples.T],
        float(mass @ channel.diagonal),
    )
    return draws.check(shown[drawn], table.tuples[outputs[drawn]])


def attacked(
    job: Job,
    shown: pa.Table,
    cost: Cost,
    more: Sequence[Callable[[Sight], Iterator[Guess]]] = (),
) -> Audit:
    """By the inference attackers, if the table has a secret and rows enough to learn it from."""
    if job.table.rows < MIN_ROWS:
        return Audit(cost=cost)
    sight = written.read(job, shown, cost)
    return attack(sight, chain(guesses(sight), *(attacker(sight) for attacker in more)))


def unrefuted(job: Job, audit: Audit, excess: Callable[[Finding], float]) -> Check:
    """`excess` is how far an attacker's cautious figure is above what the guarantee allows."""
    strangers = [finding for finding in audit.findings if not finding.known]
    if refuting := [finding for finding in strangers if not excess(finding) <= ROUNDING]:
        worst = max(refuting, key=lambda finding: finding.released.share.value)
        reason = (
            f"An attacker ({worst.attacker}) learns a share of {worst.released.share.value:.3f} of "
            f"{worst.secret!r} (measured), more than the mapping can give away. Something else "
            "tells it, such as the release in which a row first came."
        )
        return Check(name="inference", verdict="fail", reason=reason)
    untested = [name for name in job.protection.private if name not in job.cells.column_names]
    if not strangers:
        why = "the table has no private column" if not job.table.secrets else "rows are too few"
        reason = f"Not checked: what an attacker can infer, as {why}."
    else:
        share = max(finding.released.share.value for finding in strangers)
        reason = f"The strongest attacker learns a share of {max(share, 0):.3f} (measured), "
        reason += "which agrees with the guarantee."
        if untested:
            reason += f" Not checked: {', '.join(map(repr, untested))}, which the table lacks."
    return Check(name="inference", verdict="pass", reason=reason)


def cautious(value: float, low: float) -> float:
    return value - REFUTING * (value - low)


def earlier_rows(job: Job) -> str:
    """For a guarantee's limits. Under one budget, other weights or domains give other figures."""
    if job.past.drawn.all():
        return ""
    return " The figures are for the new rows. Earlier rows keep those of their first release."


def at_most(figure: float, digits: int) -> str:
    """Rounded up, as a limit must be."""
    return f"{math.ceil(round(figure * 10**digits, 6)) / 10**digits:.{digits}f}"
