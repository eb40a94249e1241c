"""OPT2, where X is a function of S. Then I(S;Y) = I(X;Y), whose least value is Shannon's R(D).

Two mappings lie on either side of the goal. Blahut and Arimoto's iteration finds the curve's point
at the slope of their chord, which replaces one of them. The answer is their mixture.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats
from hideflow.compiled import kernel
from hideflow.information import NATS_PER_BIT, entropy
from hideflow.solve.anneal import allowed_gap
from hideflow.solve.certificate import Certificate, certify
from hideflow.solve.problem import Problem
from hideflow.solve.solution import Goal, Solution

MAX_CHORDS = 60
MAX_STEPS = 20_000
REVIVAL = 0.01  # of P(Y), spread evenly, since an output at 0 would stay there
NEGLIGIBLE = 1e-7


class _Point(NamedTuple):
    mapping: Floats
    distortion: float
    nats: float


def is_rate_problem(problem: Problem) -> bool:
    return problem.is_plain and bool(np.count_nonzero(problem.secrets[0], axis=0).max() == 1)


def least_rate(problem: Problem, goal: Goal) -> Solution:
    p_x, costs, whole = problem.p_x, problem.distance.matrix(), problem.entropies[0] * NATS_PER_BIT
    least, outputs = costs.min(axis=1), np.arange(costs.shape[1])
    most_nats = (goal.share or 0) * whole * (1 - 1e-9)  # so that rounding cannot pass the budget

    def point(mapping: Floats) -> _Point:
        told = entropy(p_x @ mapping) + entropy(p_x) - entropy(p_x[:, None] * mapping)
        return _Point(mapping, p_x @ (mapping * costs).sum(axis=1), told * NATS_PER_BIT)

    def part_of_near(near: _Point, far: _Point) -> float:
        if goal.distortion is None:
            return float(most_nats - far.nats) / (near.nats - far.nats)
        return (far.distortion - goal.distortion) / (far.distortion - near.distortion)

    near = point(problem.nearest.toarray())
    far = point(np.tile(1.0 * (outputs == (p_x @ costs).argmin()), (len(p_x), 1)))
    if far.distortion <= max(goal.distortion or 0, near.distortion):
        return certify(problem, sparse.csr_array(far.mapping), None)
    proofs, p_y, gap = list[Certificate](), p_x @ near.mapping, far.distortion - near.distortion
    for _ in range(MAX_CHORDS):
        beta = max(far.distortion - near.distortion, 1e-300) / max(near.nats - far.nats, 1e-12)
        weights = np.exp(np.maximum((least[:, None] - costs) / beta, -60))
        p_y = (1 - REVIVAL) * p_y + REVIVAL / len(p_y)
        bound = p_x @ least + beta * _settle(p_x, weights, p_y, gap / beta / 16)
        proofs.append(Certificate(problem, np.array([beta]), bound))
        weights *= p_y
        weights *= weights > NEGLIGIBLE * weights.max(axis=1, keepdims=True)
        found = point(weights / weights.sum(axis=1, keepdims=True))
        if found.distortion + beta * found.nats < near.distortion + beta * near.nats:
            is_far = found.distortion > (goal.distortion or 0) * (1 + 1e-12)
            if goal.distortion is None:
                is_far = found.nats <= most_nats
            near, far = (near, found) if is_far else (found, far)
        part = min(max(part_of_near(near, far), 0), 1)
        distortion = far.distortion + part * (near.distortion - far.distortion)
        share = (far.nats + part * (near.nats - far.nats)) / whole
        proof = max(proofs, key=lambda each: each.least_distortion(share))
        gap = distortion - proof.least_distortion(share)
        if gap <= allowed_gap(goal, proof, distortion):
            break
    return certify(problem, sparse.csr_array(part * near.mapping + (1 - part) * far.mapping), proof)


@kernel
def _settle(p_x: Floats, weights: Floats, p_y: Floats, tolerance: float) -> float:
    """Improve P(Y) in place. The result is Blahut's lower limit on E d / β + I(X;Y), in nats."""
    totals, growth, doubt = np.empty(len(p_x)), np.empty(len(p_y)), 0.0
    for _ in range(MAX_STEPS):
        growth[:] = 0
        for x in range(len(p_x)):
            total = 0.0
            for y in range(len(p_y)):
                total += weights[x, y] * p_y[y]
            totals[x], factor = total, p_x[x] / total
            for y in range(len(p_y)):
                growth[y] += factor * weights[x, y]
        doubt = 0.0
        for y in range(len(p_y)):
            doubt = max(doubt, growth[y] - 1)
        if doubt <= tolerance:
            break
        for y in range(len(p_y)):
            p_y[y] = max(p_y[y] * growth[y], 1e-100)
    bound = -doubt
    for x in range(len(p_x)):
        bound -= p_x[x] * np.log(totals[x])
    return bound
