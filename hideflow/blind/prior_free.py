"""OPT4 for a record of several columns, from their domains alone.

Columns mapped apart have 1 − η ≥ Π (1 − η_j), and keeping the whole record with some chance is
one more factor. So the best record mapping may mix the two ways.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from hideflow.arrays import Floats
from hideflow.blind.channel import Channel
from hideflow.blind.column import Domain, response_keep, response_leakage
from hideflow.blind.contraction import contraction
from hideflow.blind.goal import Goal, Solution
from hideflow.compiled import one_blas_thread

GRID = np.linspace(0, 0.99995, 1000) ** 2  # values of one column's η


@dataclass(frozen=True)
class RecordChannel:
    """With the chance `keep` a record stays whole. Otherwise each column is drawn by itself."""

    keep: float
    columns: tuple[Channel, ...]

    @property
    def leakage(self) -> float:
        """A proved limit on η, from the chances alone."""
        if all(
            not column.direct.count_nonzero() and _is_response(column) for column in self.columns
        ):
            return response_leakage(self.keep, _records([len(c.pool) for c in self.columns]))
        apart = [
            response_leakage(column.direct.max(), len(column.pool))
            if _is_response(column)
            else contraction(column.toarray())
            for column in self.columns
        ]
        return 1 - (1 - self.keep) * math.prod(1 - leakage for leakage in apart)

    def toarray(self) -> Floats:
        """Over all records, with the last column changing fastest."""
        apart: Floats = np.ones((1, 1))
        for column in self.columns:
            apart = np.asarray(np.kron(apart, column.toarray()), float)
        return np.asarray(self.keep * np.eye(*apart.shape) + (1 - self.keep) * apart)


def solve_record(domains: Sequence[Domain], weights: Floats, goal: Goal) -> Solution[RecordChannel]:
    """The distortion is the weighted sum of the columns', for the record that fares worst."""
    with one_blas_thread():
        if len(domains) == 1:
            only = domains[0].solve(goal)
            figures = only.leakage, only.lower_bound, only.distortion, only.distortion_bound
            return Solution(RecordChannel(0.0, (only.mapping,)), *figures, only.epsilon)
        best = min(
            whole_record(domains, weights, goal),
            _mixed(domains, weights, goal),
            key=lambda found: found.distortion if goal.distortion is None else found.leakage,
        )

        # No column's own η is above the record's.
        def needed(leakage: float) -> float:
            return float(weights @ [domain.least_distortion(leakage) for domain in domains])

        lower_bound = best.leakage if needed(0) > best.distortion + 1e-12 else 0.0
        if lower_bound and needed(lower_bound) < best.distortion:
            lower_bound = brentq(lambda t: needed(t) - best.distortion, 0, best.leakage)
        least = min(needed(best.leakage), best.distortion)
        return replace(best, lower_bound=lower_bound, distortion_bound=least)


def whole_record(domains: Sequence[Domain], weights: Floats, goal: Goal) -> Solution[RecordChannel]:
    """Randomized response on the product of the domains."""
    records = _records([domain.size for domain in domains])
    scattered = float(weights @ [domain.scattered for domain in domains])
    if goal.distortion is None:
        keep = float(response_keep(goal.leakage or 0, records))
    else:
        keep = 1 - goal.distortion / scattered if goal.distortion < scattered else 0.0
    even = tuple(Channel.keeping(0, np.full(domain.size, 1 / domain.size)) for domain in domains)
    mapping, distortion = RecordChannel(keep, even), (1 - keep) * scattered
    epsilon = _epsilon(mapping, 0.0)
    return Solution(mapping, response_leakage(keep, records), 0.0, distortion, 0.0, epsilon)


def _records(sizes: list[int]) -> float:
    return float(min(math.prod(sizes), 10**200))


def _is_response(channel: Channel) -> bool:
    """Whether it keeps every value with the same chance, and else draws evenly."""
    keeps = channel.direct.diagonal()
    is_diagonal = channel.direct.count_nonzero() == np.count_nonzero(keeps)
    return bool(is_diagonal and not np.ptp(keeps) and not np.ptp(channel.pool))


def _mixed(domains: Sequence[Domain], weights: Floats, goal: Goal) -> Solution[RecordChannel]:
    spent, distortions, owners = _path(domains, weights)
    # Past this point, keeping whole records is the cheaper way to lower the distortion.
    turn = int(np.argmin(np.exp(spent) * np.maximum(distortions, 1e-12)))
    steps = np.arange(len(spent))
    if goal.distortion is None:
        reach = np.interp(-np.log1p(-min(goal.leakage or 0, 1 - 1e-15)), spent, steps)
    else:
        reach = np.interp(-goal.distortion, -distortions, steps)
    taken = np.diff(spent) * np.clip(min(reach, turn) - steps[:-1], 0, 1)
    leakages = -np.expm1(-np.bincount(owners, taken, len(domains)))
    goals = [Goal(leakage=leakage) for leakage in leakages]
    if goal.distortion is not None and reach < turn:
        shares = np.array([d.sketch(np.array(t)) for d, t in zip(domains, leakages, strict=True)])
        goals = [Goal(distortion=s * goal.distortion / (weights @ shares)) for s in shares]
    parts = [domain.solve(own) for domain, own in zip(domains, goals, strict=True)]
    hidden = math.prod(1 - part.leakage for part in parts)
    distortion, keep = float(weights @ [part.distortion for part in parts]), 0.0
    if reach >= turn and goal.distortion is None:
        keep = max(1 - (1 - (goal.leakage or 0)) / hidden, 0)
    elif reach >= turn and distortion > (goal.distortion or 0):
        keep = 1 - (goal.distortion or 0) / distortion
    mapping = RecordChannel(keep, tuple(part.mapping for part in parts))
    epsilon = _epsilon(mapping, sum(part.epsilon or 0 for part in parts))
    return Solution(mapping, 1 - (1 - keep) * hidden, 0.0, (1 - keep) * distortion, 0.0, epsilon)


def _path(domains: Sequence[Domain], weights: Floats) -> tuple[Floats, Floats, list[int]]:
    """Steps in Σ −ln(1 − η_j), most rewarding first: the sum, the distortion and the column."""
    curves = weights[:, None] * np.array([domain.sketch(GRID) for domain in domains])
    costs, gains = np.diff(-np.log1p(-GRID)), -np.diff(curves)
    rates = np.minimum.accumulate(gains / costs, axis=1)
    owners, places = np.divmod(np.argsort(-rates, axis=None, kind="stable"), len(costs))
    spent, saved = (np.append(0, np.cumsum(x)) for x in (costs[places], gains[owners, places]))
    return np.minimum(spent, 500), curves[:, 0].sum() - saved, owners.tolist()


def _epsilon(mapping: RecordChannel, of_columns: float) -> float:
    """A record's own release is likelier than otherwise by at most keep / its least chance."""
    if mapping.keep == 0:
        return of_columns
    rarest = [column.least_chance for column in mapping.columns]
    if mapping.keep == 1 or not min(rarest):
        return math.inf
    odds = math.log(mapping.keep / (1 - mapping.keep)) - np.log(rarest).sum()
    return float(np.logaddexp(of_columns, odds))
