"""The papers' convex programs, written for CVXPY. Each reads its arrays from an npz file."""

import warnings

import cvxpy as cp
import numpy as np
from scipy import sparse

BETAS = np.linspace(0.005, 0.995, 199)[:, None]


def solve(timed, name, file, *settings):
    program = {"joint": joint, "marginal": marginal, "prior-free": prior_free}[name]
    program(np.array([[0.4, 0.1], [0.1, 0.4]]), 1 - np.eye(2), 0.1, *settings[1:])
    with np.load(file) as arrays:
        p_xs, distance = arrays["p_xs"], arrays["distance"]
    return {"optimum": timed(program, p_xs, distance, *settings, repeat=1 + 2 * (len(p_xs) < 20))}


def optimum(objective, constraints, solver, gap):
    """The solver may stop at the gap at which hideflow does."""
    options = {"CLARABEL": {"tol_gap_abs": gap}, "SCS": {"eps_abs": gap, "eps_rel": gap}}
    with warnings.catch_warnings(action="ignore"):  # they doubt their last digits
        return cp.Problem(cp.Minimize(objective), constraints).solve(solver, **options[solver])


def joint(p_xs, distance, distortion, solver, gap):
    """OPT1, in bits. The variables are n·P(x, y), since over P(y|x) Clarabel fails."""
    size, p_x = len(p_xs), p_xs.sum(axis=1)
    flow = cp.Variable(distance.shape, nonneg=True)
    p_y, p_sy = cp.Variable((1, size)), cp.Variable(p_xs.T.shape)
    constraints = [
        cp.sum(flow, axis=1) == size * p_x,
        cp.sum(flow, axis=0, keepdims=True) == p_y,
        sparse.csr_array(p_xs.T / p_x) @ flow == p_sy,
        cp.sum(cp.multiply(distance, flow)) <= size * distortion,
    ]
    nats = cp.sum(cp.rel_entr(p_sy, p_xs.sum(axis=0)[:, None] @ p_y))
    scale = size * np.log(2)
    return optimum(nats, constraints, solver, gap * scale) / scale


def marginal(p_xs, distance, distortion, solver, gap):
    """OPT3's semidefinite program."""
    p_x, w, t = p_xs.sum(axis=1), cp.Variable(distance.shape, nonneg=True), cp.Variable()
    root = np.sqrt(p_x)
    b, corner = cp.multiply(root[:, None], w), t * np.eye(len(root)) + np.outer(root, root)
    constraints = [
        cp.bmat([[corner, b], [b.T, cp.diag(p_x @ w)]]) >> 0,
        cp.sum(w, axis=1) == 1,
        cp.sum(cp.multiply(p_x[:, None] * distance, w)) <= distortion,
    ]
    return optimum(t, constraints, solver, gap)


def prior_free(_, distance, distortion, solver, gap):
    """OPT4, by adding the pairs of inputs and the β that the last answer breaks."""
    w, t = cp.Variable(distance.shape, nonneg=True), cp.Variable()
    constraints = [cp.sum(w, axis=1) == 1, cp.sum(cp.multiply(distance, w), axis=1) <= distortion]
    firsts, seconds = np.triu_indices(len(distance), 1)
    cuts, betas = np.arange(len(firsts)), np.full((len(firsts), 1), 0.5)
    while len(cuts):
        p, q = w[firsts[cuts]], w[seconds[cuts]]
        mixed = cp.multiply(betas, p) + cp.multiply(1 - betas, q)
        terms = cp.Variable(mixed.shape)
        sides = cp.vstack([(2 * (p - q)).flatten("C"), (terms - mixed).flatten("C")])
        constraints += [
            cp.SOC((terms + mixed).flatten("C"), sides),
            cp.multiply((betas * (1 - betas))[:, 0], cp.sum(terms, axis=1)) <= t,
        ]
        least = optimum(t, constraints, solver, gap / 3)
        p, q = (np.maximum(w.value, 0)[rows, None] for rows in (firsts, seconds))
        mixed = BETAS * p + (1 - BETAS) * q + 1e-12
        values = (BETAS * (1 - BETAS) * (p - q) ** 2 / mixed).sum(axis=2)
        cuts = np.flatnonzero(values.max(axis=1) > least + gap)
        betas = BETAS[values[cuts].argmax(axis=1)]
    return least


def zero_leakage(timed, file, solver):
    """The linear program for the least distortion with Y independent of S."""

    def least(p_xs, distance):
        p_x, w = p_xs.sum(axis=1), cp.Variable(distance.shape, nonneg=True)
        dependence = (p_xs - np.outer(p_x, p_xs.sum(axis=0))).T[:-1] * len(p_x)
        objective = cp.Minimize(cp.sum(cp.multiply(len(p_x) * p_x[:, None] * distance, w)))
        constraints = [cp.sum(w, axis=1) == 1, dependence @ w == 0]
        return cp.Problem(objective, constraints).solve(solver) / len(p_x)

    least(np.array([[0.4, 0.1], [0.1, 0.4]]), 1 - np.eye(2))
    with np.load(file) as arrays:
        return {"distortion": timed(least, arrays["p_xs"], arrays["distance"], repeat=2)}
