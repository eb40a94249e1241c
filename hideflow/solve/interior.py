"""OPT1 on a small matrix, by a primal-dual interior-point method in the flows P(x, y).

I(S;Y) is a sum over the outputs, and each term's curvature has the rank of S. So Woodbury's
identity leaves one small system in the inputs. Arrays are by output, and then by input.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats
from hideflow.information import NATS_PER_BIT
from hideflow.solve.anneal import allowed_gap
from hideflow.solve.certificate import Certificate, certify
from hideflow.solve.problem import Problem
from hideflow.solve.solution import ZERO_SHARE, Goal, Solution

MAX_CELLS = 16_000  # inputs times outputs times private values; past that the dual is faster
MAX_STEPS = 30
TO_BOUNDARY = 0.95
INSIDE = 1e-4  # the part of a leakage budget by which to aim within it


def is_small(problem: Problem) -> bool:
    secret = problem.secrets[0]
    all_occur = bool(problem.p_x.all() and secret.any(axis=0).all())
    return (
        problem.is_plain and all_occur and secret.size * len(problem.distance.outputs) <= MAX_CELLS
    )


def follow_path(problem: Problem, goal: Goal) -> Solution | None:
    """None if the gap stays open, as it may near zero leakage."""
    with suppress(np.linalg.LinAlgError):
        for flows, share, distortion, proof in _path(problem, goal):
            # Unused budget counts towards the gap.
            if goal.distortion is None:
                gap = distortion - proof.least_distortion(goal.share_limit(problem))
            else:
                gap = goal.distortion - proof.least_distortion(share)
            if goal.is_met(problem, share, distortion) and gap <= allowed_gap(
                goal, proof, distortion
            ):
                return certify(problem, sparse.csr_array((flows / problem.p_x).T), proof)
    return None


def _path(problem: Problem, goal: Goal) -> Iterator[tuple[Floats, float, float, Certificate]]:
    """The flows at each step, with their share, their distortion and a proof."""
    p_x, chances, costs = problem.p_x, problem.secrets[0], problem.distance.matrix().T
    prior, whole = p_x @ chances, problem.entropies[0] * NATS_PER_BIT
    if goal.distortion is None:
        limit = max(goal.share or 0, ZERO_SHARE / 10) * whole * (1 - INSIDE)
        size, price = problem.distance.unit, problem.distance.unit / whole
    else:
        limit, size, price = goal.distortion, whole, whole / problem.distance.unit
    flows = 0.5 * p_x * (problem.nearest.toarray().T + 1 / len(costs))
    # Each flow has a reduced cost, and the budget's price has a slack.
    reduced, slack, centring = size / flows.size / flows, size / flows.size / price, 0.3
    # The proof's log beliefs follow Newton's steps, since those of a dying output jump about.
    logs = np.log(flows @ chances / flows.sum(axis=1, keepdims=True))
    for _ in range(MAX_STEPS):
        joint = flows @ chances
        beliefs = joint / joint.sum(axis=1, keepdims=True)
        told = np.log(beliefs / prior) @ chances.T
        beta, weight = (price, price) if goal.distortion is None else (1 / price, 1.0)
        u = logs - np.logaddexp.reduce(logs, axis=1, keepdims=True) - np.log(prior)
        least = (costs + beta * u @ chances.T).min(axis=0)
        proof = Certificate(problem, np.array([beta]), p_x @ least)
        yield flows, np.vdot(flows, told) / whole, float(np.vdot(flows, costs)), proof

        lowered, limited = (costs, told) if goal.distortion is None else (told, costs)
        barrier = centring * (np.vdot(flows, reduced) + slack * price) / (flows.size + 1)
        sides = np.stack([barrier / flows - lowered - price * limited, limited], axis=2)
        ease, centred = flows / reduced, chances - beliefs[:, None]
        free, priced = _along_rows(ease, centred, joint / weight, sides).transpose(2, 0, 1)
        over = np.vdot(limited, flows + free) + barrier / price - limit
        rise = over / (np.vdot(limited, priced) + slack / price)
        move = free - rise * priced
        shift = barrier / flows - reduced - move / ease
        loosening = (barrier - slack * rise) / price - slack
        fall = -min((move / flows).min(), (shift / reduced).min(), rise / price, loosening / slack)
        length = TO_BOUNDARY / max(fall, TO_BOUNDARY)
        flows, reduced = flows + length * move, reduced + length * shift
        price, slack = price + length * rise, slack + length * loosening
        logs += length * (np.log(beliefs) - logs + np.vecmat(move, centred) / joint)
        flows *= p_x / flows.sum(axis=0)
        centring = min(max(1 - length, 0.1), 0.6)


def _along_rows(ease: Floats, centred: Floats, softness: Floats, sides: Floats) -> Floats:
    """Solve (1 / ease + centred centredᵀ / softness) m = side + ν for each y, with Σ_y m = 0."""
    inputs, values = centred.shape[1:]
    scaled = ease[..., None] * centred
    spread = scaled @ np.linalg.inv(centred.mT @ scaled + softness[..., None] * np.eye(values))

    def inverse_times(columns: Floats) -> Floats:
        return np.asarray(ease[..., None] * columns - spread @ (scaled.mT @ columns))

    system = -spread.swapaxes(0, 1).reshape(inputs, -1) @ scaled.mT.reshape(-1, inputs)
    system.flat[:: inputs + 1] += ease.sum(axis=0)
    return inverse_times(sides - np.linalg.solve(system, inverse_times(sides).sum(axis=0)))
