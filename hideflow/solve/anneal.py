"""OPT1 by its dual: cool the softmin until the certified gap is small enough.

Each round scans all pairs once, which gives the certificate and a sparse set of edges, and
then takes a few Newton steps on those edges. Gaps here are in units of distortion.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hideflow.arrays import SparseMatrix
from hideflow.errors import HideflowError
from hideflow.information import NATS_PER_BIT
from hideflow.progress import progress
from hideflow.solve.certificate import Certificate, certify
from hideflow.solve.dual import Dual, Point, Response, Smoothing
from hideflow.solve.mending import mend
from hideflow.solve.newton import Newton
from hideflow.solve.problem import Problem
from hideflow.solve.scan import Scanner
from hideflow.solve.solution import ZERO_SHARE, Goal, Solution

MAX_ROUNDS = 300
COOLING = 0.6
WINDOW = 12.0  # temperatures above an input's least cost within which pairs become edges
WARM_UP_ROUNDS = 10
# As fractions of the cost of changing one column.
FIRST_TEMPERATURE = 0.08
FINEST_GAP = 1e-7
RESTRICTED_GAP = 0.002
OVERFLOW_PRICE = 2.0  # about what it takes to put right a unit of mass that misses a cap or quota
# Relative. It decides near zero leakage, where any gap in bits is small.
DISTORTION_TOLERANCE = 0.005


@dataclass(frozen=True)
class Standing:
    """How a round's mapping compares with the goal and with the certificate."""

    proof: Certificate
    share: float
    feasible: bool
    gap: float
    gap_bits: float
    excess: float  # how far it is over the budget; negative when some of that is unused
    allowed: float

    @property
    def shortfall(self) -> float:
        """At most 1 when the mapping is good enough."""
        return (self.gap + max(-self.excess, 0)) / self.allowed


def anneal(problem: Problem, goal: Goal) -> Solution:
    dual = Dual(problem)
    scanner, newton = Scanner(dual.distance), Newton(dual)
    lowest = problem.least_share + ZERO_SHARE / 10
    highest = max(problem.unprotected_share, lowest)
    share = (lowest + highest) / 2 if goal.share is None else max(goal.share, lowest)
    temperature = FIRST_TEMPERATURE * problem.distance.unit
    barrier, window = 0.03 * temperature, WINDOW
    point, last_optimum = dual.start(), None
    stalled, promised = -WARM_UP_ROUNDS, -np.inf
    settled = np.inf  # the gap on the last round's edges, after its steps
    spare = min(200_000 // dual.features.size, 150)  # a small problem can afford more work
    # Past this round the tolerance widens, so that a hard problem ends, with an honest gap.
    patience = 50 + spare
    best, best_shortfall = None, np.inf

    def smoothing() -> Smoothing:
        return Smoothing.towards(problem, share, temperature, barrier)

    for round_number in range(1, MAX_ROUNDS + 1):
        edges = scanner.cheapest(dual.features, point.prices, window * temperature)
        response = dual.respond(point, edges, smoothing())
        leniency = 1 + max(round_number - patience, 0) / 5
        standing = assess(dual, goal, point, response, leniency)
        progress.debug("round %d, certified gap %.4f bits", round_number, standing.gap_bits)
        if standing.feasible and standing.shortfall < best_shortfall:
            mapping, final = dual.mapping(edges, response), standing
            if problem.caps and (mended := mend(problem, mapping)) is not None:
                mapping, final = mended, assess(dual, goal, point, response, leniency, mended)
            if final.feasible and final.shortfall < best_shortfall and problem.obeys_caps(mapping):
                best, best_shortfall = (mapping, final.proof), final.shortfall
        if best_shortfall <= 1:
            break

        # If the last steps profited from pairs that they could not see, look further.
        misled = promised - response.bound - edges.slack > 0.05 * response.smoothing_gap
        window = float(np.clip(window * (1.4 if misled and stalled > 0 else 0.97), WINDOW, 60))

        # Cool only while smoothing is the larger part of the gap: Newton is slower in the cold.
        blur, allowed = response.smoothing_gap + barrier, standing.allowed
        if blur > 0.65 * allowed and min(standing.gap / 2, settled / 1.4) < blur:
            temperature, stalled = temperature * COOLING, 0
            wanted = min(0.03 * temperature, 0.3 * response.smoothing_gap)
            barrier = min(barrier, max(wanted, 0.1 * allowed))
            guesses = [point, *_extrapolations(dual, point, last_optimum)]
            last_optimum = point
            point = max(
                guesses, key=lambda guess: dual.respond(guess, edges, smoothing()).objective
            )
        elif goal.share is not None and standing.gap < 3 * allowed and stalled > 1:
            # Near enough the optimum but off the budget, so correct the aim.
            aim = share - (standing.excess + barrier) / 2 / standing.proof.exchange_rate
            share = float(np.clip(aim, (share + lowest) / 2, max(goal.share, lowest)))

        point, response = newton.ascend(
            point, edges, smoothing(), int(np.clip(stalled - 6, 1, 1 + spare // 20))
        )
        stalled, promised = stalled + 1, response.bound
        settled = assess(dual, goal, point, response, leniency).gap

        if goal.distortion is not None:
            # Follow the tangent of the trade-off curve to just inside the budget.
            gap = min(settled, 2 * response.smoothing_gap)
            tangent = Certificate(problem, point.beta, response.bound + gap + barrier)
            spared = barrier + standing.allowed / 3 * bool(problem.caps)  # for mending
            margin = min(spared, (goal.distortion - problem.least_distortion) / 2)
            wanted = tangent.least_share(goal.distortion - margin)
            share = float(np.clip(wanted, lowest + (share - lowest) / 4, highest))

    if best is not None:
        return certify(problem, *best)
    raise HideflowError("The solver found no mapping within the budget. Try a looser one.")


def assess(
    dual: Dual,
    goal: Goal,
    point: Point,
    response: Response,
    leniency: float,
    mended: "SparseMatrix | None" = None,
) -> Standing:
    problem, distortion = dual.problem, response.distortion
    overflow = dual.linear.overflow(response.reached)
    if mended is not None:
        distortion, overflow = problem.distortion(mended), 0 if problem.quotas is None else overflow
    proof, unit = Certificate(problem, point.beta, response.bound), problem.distance.unit
    leakages = dual.leakages(response) / NATS_PER_BIT + problem.floors
    share = float((leakages / problem.entropies).max())
    imbalance = dual.linear.imbalance(dual.split(point.variables)[2], response.reached)
    if goal.distortion is None:
        excess = (share - goal.share_limit(problem)) * proof.exchange_rate
    else:
        excess = distortion - goal.distortion
    if share <= problem.least_share + ZERO_SHARE:
        excess = max(excess, 0)  # with no leakage left, unused distortion is no waste
    return Standing(
        proof,
        share,
        feasible=imbalance <= leniency * goal.tolerance / 2
        and goal.is_met(problem, share, distortion),
        gap=distortion - proof.least_distortion(share) + OVERFLOW_PRICE * unit * overflow,
        gap_bits=(share - proof.least_share(distortion)) * float(problem.entropies.max()),
        excess=excess,
        allowed=leniency * allowed_gap(goal, proof, distortion),
    )


def allowed_gap(goal: Goal, proof: Certificate, distortion: float) -> float:
    unit = proof.problem.distance.unit
    allowed = DISTORTION_TOLERANCE * max(distortion, 0.01 * unit)
    if proof.problem.restricts_outputs:  # the leakage may then be slack, and bits worth nothing
        return max(allowed, RESTRICTED_GAP * unit)
    return max(min(allowed, goal.tolerance * proof.exchange_rate), FINEST_GAP * unit)


def _extrapolations(dual: Dual, point: Point, previous: Point | None) -> Iterator[Point]:
    """Guesses at the optimum for the next temperature, from those for the last two."""
    if previous is not None:
        for fraction in (0.25, 0.5):
            guess = point.variables + fraction * (point.variables - previous.variables)
            beta = dual.split(guess)[1]
            np.maximum(beta, point.beta / 2, out=beta)
            yield dual.at(guess)
