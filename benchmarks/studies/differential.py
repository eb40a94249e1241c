"""Leakage and error on a count query: mappings against OpenDP's Laplace and Gaussian mechanisms.

The query counts the married among 1,000 people of Adult, and the secret is the salary class. In
each block, every mechanism is tuned to the error of local Laplace noise at that ε. Errors are
measured on draws, and leakage is I(S; output) for one person, computed from the distributions.
"""

import numpy as np
import opendp.prelude as dp
import pandas as pd
from scipy import stats
from scipy.optimize import brentq

from benchmarks.common import SECRET, read_adult
from hideflow import solve_joint, solve_prior_free
from hideflow.information import mutual_information

PEOPLE, DELTA = 1000, 0.05
COLUMNS = ["marital-status", "education", "sex"]
dp.enable_features("contrib")
VECTORS = dp.vector_domain(dp.atom_domain(T=float, nan=False))


def laplace(scale):
    made = dp.m.make_laplace(VECTORS, dp.l1_distance(T=float), scale)
    return made, stats.laplace(scale=scale), f"{made.map(1.0):.3g}"


def gaussian(scale):
    made = dp.m.make_gaussian(VECTORS, dp.l2_distance(T=float), scale)
    epsilon = dp.c.make_fix_delta(dp.c.make_zCDP_to_approxDP(made), DELTA).map(1.0)[0]
    return made, stats.norm(scale=scale), f"{epsilon:.3g}, δ {DELTA}"


def through_noise(p_bs, noise):
    """I(S; B + noise), on a fine grid."""
    edges = np.linspace(-14, 14, 20_001) * (noise.std() + 0.1)
    return mutual_information(np.diff([noise.cdf(edges - bit) for bit in (0, 1)]).T @ p_bs)


def row_errors(p_x, bits, ones):
    """For each x and released bit, the error of the unbiased estimate, and its chance."""
    low, high = (np.average(ones, weights=p_x * (bits == bit)) for bit in (0, 1))
    errors = (np.array([0, 1]) - low) / (high - low) - bits[:, None]
    return errors, np.column_stack([1 - ones, ones])


def tuned(solved, p_x, bits, variance, most):
    def excess(distortion):
        errors, chances = row_errors(p_x, bits, solved(distortion)[0])
        return p_x @ (errors**2 * chances).sum(axis=1) - variance

    return solved(most if excess(most) < 0 else brentq(excess, 1e-4, most, xtol=1e-5))


def study(bench):
    adult = read_adult(bench.need("adult/adult.csv"))
    counts = pd.crosstab([adult[name] for name in COLUMNS], adult[SECRET])
    symbols = counts.index.get_indexer(pd.MultiIndex.from_frame(adult[COLUMNS]))
    bits = 1 * (counts.index.get_level_values(0) == "Married-civ-spouse")
    p_xs = counts.to_numpy() / len(adult)
    p_x, p_bs = p_xs.sum(axis=1), np.eye(2)[bits].T @ p_xs
    wrong, random = 1 - np.eye(2)[bits], np.random.default_rng(0)

    def opt1(distortion):
        return solve_joint(p_xs, wrong, distortion=distortion).mapping.toarray()[:, 1], "none"

    def opt4(distortion):
        found = solve_prior_free(1 - np.eye(2), distortion=distortion)
        return found.mapping.toarray()[bits, 1], f"{found.epsilon:.3g}"

    def row(name, epsilon, errors, summed, leakage, bias=0):
        return {
            "Mechanism": name,
            "ε": epsilon,
            "Error": f"{np.sqrt(summed * np.mean(np.square(errors))):.1f}",
            "Bits leaked": f"{leakage:.6f}",
            "Bias among high earners": f"{abs(bias):.0f}",
        }

    yield f"Unprotected, the answer of one person leaks {mutual_information(p_bs):.4f} bits."
    for epsilon in 1, 2, 4, 8:
        variance = 2 / epsilon**2
        yield f"Tuned to an error of {np.sqrt(PEOPLE * variance):.1f}:"
        for kind, make, scale in (
            ("Laplace", laplace, 1 / epsilon),
            ("Gaussian", gaussian, variance**0.5),
        ):
            # The attacker of a noisy count is given everyone else's rows.
            for place, summed in ("each row", PEOPLE), ("the count", 1):
                made, noise, label = make(scale * (PEOPLE / summed) ** 0.5)
                errors = made([0.0] * 10_000)
                yield row(f"{kind} on {place}", label, errors, summed, through_noise(p_bs, noise))
        silent = solve_joint(p_xs, wrong, leakage=0).distortion
        for name, solved, most in (
            ("OPT4 on each row", opt4, 0.49),
            ("OPT1 on each row", opt1, silent),
        ):
            ones, label = tuned(solved, p_x, bits, variance, most)
            drawn = 1 * (random.random(len(adult)) < ones[symbols])
            errors, chances = row_errors(p_x, bits, ones)
            bias = PEOPLE * np.average((errors * chances).sum(axis=1), weights=p_xs[:, 1])
            leakage = mutual_information(chances.T @ p_xs)
            yield row(name, label, errors[symbols, drawn], PEOPLE, leakage, bias)
