"""OPT1 for large problems, in time linear in the tuples, and with no bound on the optimum.

Each round, shards propose outputs for their inputs. A sweep over the whole table then moves
mass among those, and each secret's β follows its leakage. So shards only limit where to look.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from hideflow.arrays import Floats
from hideflow.compiled import one_blas_thread, spread
from hideflow.information import NATS_PER_BIT, entropy
from hideflow.progress import progress
from hideflow.solve.certificate import certify
from hideflow.solve.moves import (
    MASS,
    OFFSET,
    SLOTS,
    UNUSED,
    Bars,
    Slots,
    admit,
    settle,
    sweep,
)
from hideflow.solve.problem import Problem
from hideflow.solve.scan import Metric, Singles, metric_of
from hideflow.solve.shards import PROPOSALS, Shard, cut, propose
from hideflow.solve.solution import ZERO_SHARE, Goal, Solution

FIRST_ROUNDS, LATER_ROUNDS = 22, 5  # near the goal, before an answer is taken
MAX_ROUNDS = 140
SKETCH_FIRST, SKETCH_LATER = 6, 2
ROUGHLY, NEAR, CLOSE = 0.25, 0.15, 0.015  # relative misses of the goal
SPARE = 0.004  # the part of the goal by which to aim inside it
GROWTH, DECAY = 1.17, 0.8  # the most that β moves in a round
HIGHEST_BETA = 2000.0  # changes of a column for a nat
STIFFNESS = 2.0  # changes of a column that a bar costs more when it has doubled
HISTOGRAM_SHIFT = 5e-4  # the mean over the columns, in total variation


class Descent:
    def __init__(self, problem: Problem) -> None:
        self.problem, self._unit, size = problem, problem.distance.unit, len(problem.p_x)
        self._random = np.random.default_rng(0)
        # In sorted order, a sweep would tilt the histograms one way and then back.
        self._order = order = self._random.permutation(size)
        distance = problem.distance
        self._codes = np.column_stack([distance.input_blocks, distance.inputs]).astype("i4")[order]
        self._by_column, self._metric = np.ascontiguousarray(self._codes.T), metric_of(distance)
        self._masses = (size * problem.p_x[order]).astype(np.float32)
        self._chances = np.hstack([_singles(secret[order]) for secret in problem.secrets])
        self._sizes = [secret.shape[1] for secret in problem.secrets]
        self._own = np.column_stack([xlogy(s, s).sum(axis=1)[order] for s in problem.secrets])
        self._entropies = np.array([entropy(problem.p_x @ secret) for secret in problem.secrets])
        shape = (size, SLOTS)
        self._slots = Slots(
            np.repeat(np.arange(size, dtype=np.int32)[:, None], SLOTS, axis=1),
            np.full(shape, UNUSED),
            np.zeros(shape, np.float32),
            np.full(shape, UNUSED),
        )
        self._slots.distances[:, 0], self._slots.flows[:, 0] = 0, self._masses
        self._ballast, self._beliefs = np.sqrt(self._masses), self._chances.copy()
        held = (self._masses + self._ballast)[:, None]
        self._pools = np.hstack([held, 0 * held, 0 * self._chances, held * self._chances])
        settle(self._pools, self._ballast, self._beliefs)
        bars = problem.categories.astype(np.int32)[order]
        self._bars_of = sparse.csr_array(
            (np.ones(bars.size), bars.ravel(), np.arange(size + 1) * bars.shape[1]),
            (size, int(bars.max(initial=-1)) + 1),
        )
        self._histogram = self._pools[:, MASS] @ self._bars_of
        stiffness = STIFFNESS * self._unit / np.maximum(self._masses @ self._bars_of, 1e-7)
        self._bars = Bars(bars, np.zeros(len(stiffness)), stiffness)
        nats = (problem.leakages(problem.nearest) - problem.floors) * NATS_PER_BIT
        self._beta = np.full(len(nats), 0.7 * self._unit / max(nats.sum(), 1e-3))
        self._rounds_wanted = FIRST_ROUNDS

    def reach(self, goal: Goal) -> Solution | None:
        """None if the goal is out of its reach. Each call goes on from the last one's mapping."""
        problem, overtime = self.problem, -self._rounds_wanted
        self._rounds_wanted = LATER_ROUNDS
        with one_blas_thread():
            for round_number in range(1, MAX_ROUNDS + 1):
                self._look_around()
                late = max(overtime, 0)
                shares, distortion, shift = self._sweep(1.15 ** min(late, 30))
                miss = self._steer(goal, shares, distortion, SPARE * (1 + late / 2))
                close = abs(miss) < CLOSE * 1.2**late and shift <= HISTOGRAM_SHIFT
                if overtime >= 0 and close and goal.is_met(problem, shares.max(), distortion):
                    found = self._solution()
                    share = (found.leakages / problem.entropies).max()
                    if goal.is_met(problem, share, found.distortion):
                        return found
                progress.debug("round %d, share %.4f", round_number, shares.max())
                overtime += abs(miss) < NEAR or overtime >= 0 or round_number > MAX_ROUNDS / 2
        return None

    def near(self, share: float) -> Solution:
        """As the frontier's method: the mapping may miss the share, and carries its own figures."""
        return self.reach(Goal(share=share)) or self._solution()

    def sketch(self, share: float) -> Solution:
        """As `near`, in a few rounds. It distorts a little more, and the histograms lag."""
        goal, wanted = Goal(share=share), SKETCH_FIRST
        if self._rounds_wanted == LATER_ROUNDS:
            wanted = SKETCH_LATER
        self._rounds_wanted = LATER_ROUNDS
        with one_blas_thread():
            for _ in range(MAX_ROUNDS // 4):
                self._look_around()
                shares, distortion, _shift = self._sweep(1)
                miss = self._steer(goal, shares, distortion, 0)
                if (wanted := wanted - (abs(miss) < ROUGHLY)) == 0:
                    break
        return self._solution()

    def _steer(self, goal: Goal, shares: Floats, distortion: float, spare: float) -> float:
        """Move each β. The result is the relative miss, which is positive when they must rise."""
        problem = self.problem
        above = np.maximum(shares - problem.least_share, 1e-12)
        if goal.distortion is None:
            ratio = above.max() / (goal.share_limit(problem) - problem.least_share)
            wanted = ratio * (1 + spare)
        else:
            ratio = min(goal.distortion / max(distortion, 1e-12), above.max() / ZERO_SHARE)
            wanted = ratio / (1 + spare)
        hardly_begun = above.max() > 0.8 * (problem.unprotected_share - problem.least_share)
        most = GROWTH ** (2 if hardly_begun else 1)
        beta = self._beta * np.clip(np.sqrt(wanted) * above / above.max(), DECAY, most)
        self._beta = np.clip(beta, beta.max() / 100, None).clip(0, HIGHEST_BETA * self._unit)
        return float(np.log(ratio))

    def _look_around(self) -> None:
        (beta, own), (weights, tables, starts, widths) = self._terms(), self._metric
        turn = self._random.permutation(len(weights))
        metric = Metric(weights[turn], tables, starts[turn], widths[turn])
        columns = np.append(0, 1 + turn)
        parts = cut(self._by_column, columns, self._random)
        shards = (
            Shard(
                metric,
                self._codes.take(part, axis=0).take(columns, axis=1),
                self._masses[part],
                self._chances.take(part, axis=0) * beta,
                own[part],
                self._pools.take(part, axis=0),
            )
            for part in parts
        )
        shape = (len(own), PROPOSALS)
        outputs, distances = np.empty(shape, np.int32), np.empty(shape, np.float32)
        for part, (found, apart) in zip(parts, spread(propose, shards), strict=True):
            outputs[part], distances[part] = part[found], apart
        admit(self._slots, outputs, distances)

    def _terms(self) -> tuple[Singles, Singles]:
        beta = np.repeat(self._beta, self._sizes)
        return beta.astype(np.float32), np.dot(self._own, self._beta).astype(np.float32)

    def _sweep(self, strictness: float) -> tuple[Floats, float, float]:
        """The shares, the distortion and the histograms' shift after one sweep."""
        slots, pools, size = self._slots, self._pools, len(self._masses)
        bars = self._bars._replace(stiffness=strictness * self._bars.stiffness)
        sweep(slots, pools, bars, self._masses, self._chances, *self._terms())
        by_value = settle(pools, self._ballast, self._beliefs) / size
        excess = pools[:, MASS] @ self._bars_of - self._histogram
        bars.prices[:] += bars.stiffness * excess / 2
        pools[:, OFFSET] = self._bars_of @ bars.prices
        nats = np.add.reduceat(by_value, np.cumsum(self._sizes) - self._sizes)
        distortion = np.einsum("xk,xk->x", slots.flows, slots.distances).sum(dtype=float) / size
        shift = np.abs(excess).sum() / 2 / size / max(bars.of_output.shape[1], 1)
        shares = (self._entropies + nats / NATS_PER_BIT) / self.problem.entropies
        return shares, float(distortion), float(shift)

    def _solution(self) -> Solution:
        x, k = np.nonzero(self._slots.flows)
        chances = self._slots.flows[x, k] / self._slots.flows.sum(axis=1, dtype=float)[x]
        ends = (self._order[x], self._order[self._slots.outputs[x, k]])
        mapping = sparse.csr_array((chances, ends), (len(self._order),) * 2)
        return replace(certify(self.problem, mapping, None), by_descent=True)


def _singles(chances: Floats) -> Singles:
    """Without the tiniest, whose products would be subnormal and many times slower."""
    return np.where(chances < 1e-15, 0, chances).astype(np.float32)
