"""OPT1 by CVXPY and Clarabel's interior-point method, for small alphabets."""

import warnings

import numpy as np
from scipy import sparse

from hideflow.errors import HideflowError, InputError
from hideflow.information import NATS_PER_BIT
from hideflow.solve.certificate import Certificate, certify
from hideflow.solve.dual import Dual, Smoothing
from hideflow.solve.problem import Problem
from hideflow.solve.scan import Scanner
from hideflow.solve.solution import ZERO_SHARE, Goal, Solution

MAX_PAIRS = 300 * 300
INSIDE = 2e-6  # the method meets a constraint only to its own tolerance


def check_convex_size(inputs: int, outputs: int) -> None:
    if inputs * outputs > MAX_PAIRS:
        raise InputError(
            f"CVXPY takes at most {int(MAX_PAIRS**0.5)} distinct rows, and there are {inputs:,}. "
            'Use solver = "auto", the default.'
        )


def interior_point(problem: Problem, goal: Goal) -> Solution:
    distance, p_x = problem.distance, problem.p_x
    inputs, outputs = len(p_x), len(distance.outputs)
    check_convex_size(inputs, outputs)
    import cvxpy as cp  # a second to import, and seldom needed

    if problem.restricts_outputs or problem.known is not None:
        raise InputError('Caps, known columns and group sizes need solver = "dual" or "auto".')
    x, y = np.nonzero(distance.input_blocks[:, None] == distance.output_blocks)
    pairs = np.arange(len(x))
    leaving = sparse.csr_array((np.ones(len(x)), (x, pairs)), (inputs, len(x)))
    arriving = sparse.csr_array((np.ones(len(x)), (y, pairs)), (outputs, len(x)))

    # The variables are n·P(x, y): over P(y|x), Clarabel fails from about 100 symbols.
    flow, p_y = cp.Variable(len(x), nonneg=True), cp.Variable(outputs)
    constraints = [leaving @ flow == inputs * p_x, arriving @ flow == p_y]
    dual = Dual(problem)
    bars = dual.linear
    histograms = [bars.histogram_of @ p_y == inputs * bars.limits] if problem.histograms else []
    lowest = problem.least_share + ZERO_SHARE / 2
    share = cp.Variable() if goal.share is None else max(goal.share - INSIDE, lowest)
    links, limits = [], []
    for k, secret in enumerate(problem.secrets):
        joint = cp.Variable((outputs, secret.shape[1]))
        links += [
            arriving.multiply(of_x[x]) @ flow == joint[:, s] for s, of_x in enumerate(secret.T)
        ]
        priors = dual.views.priors[:, dual.owner == k]
        information = cp.sum(cp.rel_entr(joint, cp.multiply(p_y[:, None], priors)))
        allowed = share * problem.entropies[k] - problem.floors[k]
        limits.append(information <= allowed * inputs * NATS_PER_BIT)
    distortion = distance.between(x, y) @ flow
    if goal.distortion is not None:
        margin = min(INSIDE * distance.unit, (goal.distortion - problem.least_distortion) / 2)
        constraints += [distortion <= inputs * (goal.distortion - margin)]
    objective = distortion if goal.distortion is None else inputs * share
    program = cp.Problem(cp.Minimize(objective), [*constraints, *histograms, *links, *limits])
    with warnings.catch_warnings(action="ignore"):  # the certificate below says how good it is
        try:
            program.solve(solver=cp.CLARABEL)
        except cp.SolverError:
            flow.value = None
    if flow.value is None:
        raise HideflowError('Clarabel found no solution. Use solver = "auto", the default.')

    mass = np.where(flow.value > 1e-9 * inputs * p_x[x], flow.value, 0)
    mapping = sparse.csr_array((mass / (leaving @ mass)[x], (x, y)), (inputs, outputs))
    mapping.eliminate_zeros()

    # Clarabel's multipliers are a point of our dual, once the one on distortion is 1.
    scale = 1.0 if goal.distortion is None else max(float(constraints[-1].dual_value), 1e-9)
    v = np.column_stack([link.dual_value for link in links])
    beta = [max(float(limit.dual_value), 1e-12) for limit in limits]
    point = dual.at(np.concatenate([v.ravel(), beta, *(h.dual_value for h in histograms)]) / scale)
    edges = Scanner(distance).cheapest(dual.features, point.prices, 0.0)
    bound = dual.respond(point, edges, Smoothing(1.0, 0.0, np.zeros(len(limits)))).bound
    return certify(problem, mapping, Certificate(problem, point.beta, bound))
