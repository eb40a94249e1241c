"""What a leakage figure implies, and what can be released with no leakage at all.

The theorems are those of Pal, Chen and Golubchik's HIDE paper. A joint distribution is given as
`p_xs[x, s]`, in probabilities or counts. Information is in bits.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import brentq, linprog
from scipy.special import entr

from hideflow.arrays import Floats
from hideflow.errors import HideflowError, InputError
from hideflow.information import NATS_PER_BIT, entropy

MAX_PAIRS = 250_000  # inputs times outputs, in the linear program
VERTEX_STARTS = 4
VERTEX_STEPS = 4


@dataclass(frozen=True)
class PerfectRelease:
    """A mapping P(y|x) under which Y is independent of S."""

    mapping: Floats
    information: float  # I(X;Y)
    distortion: float | None = None


def cost_gain(leakage: float, largest_cost: float = 1.0) -> float:
    """Theorem 1: Y lowers any expected cost with |C| ≤ L by at most 2√2 L √I(S;Y), I in nats."""
    return 4 * largest_cost * score_gain(leakage)


def score_gain(leakage: float) -> float:
    """Y raises any expected score in [0, 1], such as accuracy, by at most √(I(S;Y) / 2), I in nats.

    This is half of Theorem 1's figure at L = 1/2. The decision taken on seeing y was open to
    the attacker beforehand, so the gain is at most the total variation, which Pinsker bounds.
    """
    if not leakage >= 0:
        raise InputError("leakage is I(S;Y) in bits, so it must be at least 0.")
    return math.sqrt(leakage * NATS_PER_BIT / 2)


def fano_error(p_s: ArrayLike, leakage: float) -> float:
    """The least e with h(e) + e log2(|S| − 1) ≥ H(S) − I(S;Y). No guess of S errs less often."""
    if not leakage >= 0:
        raise InputError("leakage is I(S;Y) in bits, so it must be at least 0.")
    prior = as_joint(np.atleast_2d(np.asarray(p_s, float)))[0]
    values, doubt = np.count_nonzero(prior), entropy(prior) - leakage
    if doubt <= 0 or values < 2:
        return 0.0

    def excess(error: float) -> float:
        return float(_binary_entropy(np.array(error))) + error * math.log2(values - 1) - doubt

    blind = float(1 - 1 / values)
    return blind if excess(blind) <= 0 else float(brentq(excess, 0, blind, xtol=1e-14))


def best_guess(p_ys: ArrayLike) -> float:
    """Σ_y max_s P(y, s): how often the best guess of S from Y is right."""
    return float(as_joint(p_ys).max(axis=1).sum())


def coefficient_bound(p_xs: ArrayLike) -> float:
    """Theorem 6: inf I(S;Y) / I(X;Y) ≤ δ, the least ‖E[f(X) | S]‖² at E f = 0 and ‖f‖ = 1.

    δ is the square of the |X|-th singular value of P(x,s) / √(P(x) P(s)), so 0 when |X| > |S|.
    """
    scaled = _scaled(as_joint(p_xs))
    if len(scaled) < 2:
        raise InputError("X is constant in p_xs, so there is nothing to release.")
    if perfect_privacy_is_possible(p_xs):
        return 0.0
    return min(float(np.linalg.svd(scaled, compute_uv=False)[-1] ** 2), 1.0)


def perfect_privacy_is_possible(p_xs: ArrayLike) -> bool:
    """Theorem 6: some Y has I(X;Y) > 0 = I(S;Y) exactly when rank P(X,S) < |X|."""
    scaled = _scaled(as_joint(p_xs))
    return len(scaled) > scaled.shape[1] or int(np.linalg.matrix_rank(scaled)) < len(scaled)


def perfect_bit(p_xs: ArrayLike) -> PerfectRelease:
    """Theorem 7: t* ≥ 1 − min_f E h(1/2 + f(X) / 2), over |f| ≤ 1 with E[f(X) | S] = 0.

    The minimum is at a vertex of that polytope. Any f gives a true bound; this searches for a
    good one, and returns the one-bit mapping that attains it.

    >>> erasure = [[0.25, 0], [0, 0.25], [0.25, 0.25]]
    >>> round(perfect_bit(erasure).information, 6)
    1.0
    """
    joint = as_joint(p_xs)
    p_x = joint.sum(axis=1)

    def bits(f: Floats) -> float:
        return float(1 - p_x @ _binary_entropy((1 + f) / 2)) if f.any() else 0.0

    best = np.zeros(len(joint))
    if perfect_privacy_is_possible(joint):
        used = joint[:, joint.any(axis=0)]
        balance = (used / used.sum(axis=0)).T * len(joint)
        random = np.random.default_rng(0)
        for _ in range(VERTEX_STARTS):
            f = random.uniform(-1, 1, len(joint))
            for _ in range(VERTEX_STEPS):
                # The objective is convex, so the best vertex for its tangent is no worse.
                slope = p_x * np.arctanh(np.clip(f, -0.999, 0.999)) * len(joint)
                previous, f = f, _least(-slope, balance, np.zeros(len(balance)), lowest=-1)
                best = max(best, f, key=bits)
                if np.allclose(f, previous):
                    break
    return PerfectRelease(np.column_stack([1 + best, 1 - best]) / 2, bits(best))


def perfect_information(p_xs: ArrayLike) -> tuple[float, float]:
    """Lower and upper limits on t*, the most I(X;Y) at I(S;Y) = 0. The upper is H(X|S).

    The lower is Theorem 7's, or H(X) − log2 rank P(X,S) if that is more: P(X) is a mixture of
    distributions that leave P(S) as it is and hold no more than that many symbols each.
    """
    joint = as_joint(p_xs)
    if not perfect_privacy_is_possible(joint):
        return 0.0, 0.0
    lower = entropy(joint.sum(axis=1)) - math.log2(np.linalg.matrix_rank(_scaled(joint)))
    if lower < 1:
        lower = max(lower, perfect_bit(joint).information)
    return lower, max(entropy(joint) - entropy(joint.sum(axis=0)), lower)


def zero_leakage(
    p_xs: ArrayLike, distance: ArrayLike, *, histograms: bool = False
) -> PerfectRelease:
    """min E d(X,Y) given I(S;Y) = 0, as an exact linear program. `histograms` adds P(Y) = P(X)."""
    joint, costs = as_joint(p_xs), np.asarray(distance, float)
    if (
        costs.ndim != 2
        or len(costs) != len(joint)
        or not costs.size
        or not np.isfinite(costs).all()
    ):
        raise InputError("distance[x, y] must be finite, with a row for each x of p_xs.")
    inputs, outputs = costs.shape
    if histograms and inputs != outputs:
        raise InputError("histograms needs a square distance.")
    if costs.size > MAX_PAIRS:
        raise InputError(
            f"The linear program takes at most {MAX_PAIRS:,} pairs of x and y. "
            "Use solve_joint with leakage=0, which also gives a lower bound."
        )
    p_x = joint.sum(axis=1)
    # The last value of S follows from the others. Scaling keeps the coefficients near 1.
    dependence = (joint - np.outer(p_x, joint.sum(axis=0))).T[:-1] * inputs
    totals = [np.ones(inputs), np.zeros(len(dependence) * outputs)]
    if histograms:
        dependence = np.vstack([dependence, p_x * inputs])
        totals.append(p_x * inputs)
    # Each variable has a 1 in its input's row, and then an entry in each of its output's rows.
    x, y = np.divmod(np.arange(costs.size), outputs)
    places = np.column_stack([x, inputs + y[:, None] + outputs * np.arange(len(dependence))])
    entries = np.column_stack([np.ones(costs.size), dependence.T[x]])
    starts = np.arange(0, entries.size + 1, entries.shape[1])
    rows = sparse.csc_array((entries.ravel(), places.ravel(), starts))
    weighted = p_x[:, None] * costs
    flat = _least(weighted.ravel() * inputs, rows, np.concatenate(totals), lowest=0)
    mapping = flat.reshape(costs.shape)
    information = entropy(p_x @ mapping) - float(p_x @ entr(mapping).sum(axis=1)) / NATS_PER_BIT
    return PerfectRelease(mapping, max(information, 0.0), float((weighted * mapping).sum()))


def as_joint(values: ArrayLike) -> Floats:
    """Probabilities or counts, checked and scaled to a sum of 1."""
    joint = np.asarray(values, float)
    if joint.ndim != 2 or not joint.any() or not 0 <= joint.min() <= joint.max() < np.inf:
        raise InputError("A distribution must be a matrix, finite, not negative and not all 0.")
    return np.asarray(joint / joint.sum())


def _scaled(joint: Floats) -> Floats:
    used = joint[np.ix_(joint.any(axis=1), joint.any(axis=0))]
    return np.asarray(used / np.sqrt(np.outer(used.sum(axis=1), used.sum(axis=0))))


def _binary_entropy(p: Floats) -> Floats:
    return np.asarray((entr(p) + entr(1 - p)) / NATS_PER_BIT)


def _least(costs: Floats, rows: "Floats | sparse.sparray", totals: Floats, lowest: int) -> Floats:
    """argmin costs · v, given rows @ v = totals and lowest ≤ v ≤ 1."""
    found = linprog(costs, A_eq=rows, b_eq=totals, bounds=(lowest, 1), options={"presolve": False})  # type: ignore[call-overload]
    if not found.success:
        raise HideflowError(f"The linear program was not solved: {found.message}")
    return np.asarray(np.clip(found.x, lowest, 1))
