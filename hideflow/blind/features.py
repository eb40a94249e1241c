"""OPT3's semidefinite program, by the method of multipliers on a factor of its dual.

Give each input a vector f(x) with mean 0, and each output a vector g(y). If ρ² ≤ t, then
E (2 f(X)·g(Y) − ‖g(Y)‖²) ≤ E ‖E[f(X) | Y]‖² ≤ t E ‖f(X)‖². So any such features prove that

    E d(X, Y) ≥ Σ_x P(x) min_y ( d(x, y) + 2 f(x)·g(y) − ‖g(y)‖² ) − t E ‖f(X)‖².

Each round raises the right side, with the min softened around the last round's mapping. The
softmin is the next mapping. A step costs three products of matrices, and no factorization.
"""

from collections.abc import Iterator

import numpy as np

from hideflow.arrays import Floats
from hideflow.blind.goal import Candidate, Floor, Goal
from hideflow.blind.quasi_newton import descend
from hideflow.compiled import kernel
from hideflow.solve.scan import Singles

STEPS, EASY_ROUNDS, MORE_STEPS = 20, 15, 12  # each round past the easy ones takes more steps
MAX_STEPS = 25_000
WORK = 1.6e11  # steps times the cost of a product; a count, so that results repeat
WARMEST, COLDEST, COOLING = 0.08, 2e-4, 0.8  # where releasing nothing costs 1
SETTLED = 0.3  # a round that leaves more of its gradient was too cold
REVIVAL = 1e-3  # a chance that each row spreads over all outputs, so that none is lost for good
LIGHTEST = 5e-3  # of an even share: the least mass by which an output's feature is scaled
FAINTEST = 1e-3  # of the mean feature; one that starts at 0 would stay there
FOLLOWING = 0.7  # of Newton's step for t, under a limit on distortion
LEAST_AIM = 1e-5  # with no distortion to spare, t could never fall
CLIPS = 3


def feature_steps(
    p_x: Floats, costs: Floats, goal: Goal, start: Candidate, tolerance: float
) -> Iterator[tuple[Floats, Floor]]:
    """Mappings that come ever nearer to the goal, each with a proved floor."""
    leakage = max(start.leakage, 1e-12) if goal.leakage is None else goal.leakage
    mapping, temperature, scale = 0.9 * start.matrix + 0.1 / costs.shape[1], WARMEST, 0.1
    f, g = _embedded(p_x, p_x @ mapping, costs, leakage**0.5)
    left, late = min(MAX_STEPS, WORK / costs.size / min(costs.shape)), -EASY_ROUNDS
    while left > 0:
        steps, late = STEPS + MORE_STEPS * max(late, 0), late + 1
        softened, left = _Softened(p_x, costs, mapping, f, g, leakage, temperature), left - steps
        point, scale, unsettled = descend(softened, softened.start, steps, scale, flat=1e-6)
        f, g, mapping = softened.at(point)
        least = (costs + 2 * f @ g.T - (g * g).sum(axis=1)).min(axis=1)
        floor = Floor(p_x @ least, p_x @ (f * f).sum(axis=1))
        distortion = p_x @ (mapping * costs).sum(axis=1)
        # Checking a mapping costs as much as an easy round, so wait until it may be good enough.
        allowed = tolerance * (1 if goal.distortion is None else floor.slope)
        if late > 0 or distortion - floor.least_distortion(leakage) < allowed:
            yield _clipped(p_x, mapping, leakage), floor
        if goal.distortion is not None:
            over = distortion - max(goal.distortion, LEAST_AIM)
            wanted = leakage + FOLLOWING * over / (floor.slope + 1e-30)
            leakage = min(max(wanted, leakage / 4), (1 + leakage) / 2)
        temperature *= COOLING if unsettled < SETTLED else 1 / COOLING
        temperature = min(max(temperature, COLDEST), 1)


def _embedded(p_x: Floats, p_y: Floats, costs: Floats, correlation: float) -> tuple[Floats, Floats]:
    """The features in which the cost is a squared Euclidean distance."""
    centred = costs - p_x @ costs - (costs @ p_y)[:, None] + p_x @ costs @ p_y
    left, values, right = np.linalg.svd(np.sqrt(np.outer(p_x, p_y)) * centred / -2, False)
    values += FAINTEST * values.mean()
    f = left * np.sqrt(values / p_x[:, None] / correlation)
    return f, right.T * np.sqrt(values / p_y[:, None] * correlation)


class _Softened:
    """A round's objective, in variables that are scaled to have about the same curvature."""

    def __init__(
        self,
        p_x: Floats,
        costs: Floats,
        mapping: Floats,
        f: Floats,
        g: Floats,
        leakage: float,
        temperature: float,
    ) -> None:
        outputs = len(g)
        variances, axes = np.linalg.eigh((f.T * p_x) @ f)
        masses = np.concatenate([leakage * p_x, p_x @ mapping + LIGHTEST / outputs])
        stiffness = 1 + 2 * np.maximum(variances, 0) / temperature
        scales = (np.outer(masses, stiffness) ** -0.5).astype(np.float32)
        self.start = (np.vstack([f, g]) @ axes / scales).astype(np.float32).ravel()
        # A rare input can have costs far above the mean, and would jump from output to output.
        by_input = temperature * np.maximum(costs[:, (p_x @ costs).argmin()], 1)
        logits = np.log(mapping + REVIVAL / outputs) - costs / by_input[:, None]
        self._terms = scales, p_x, logits.astype(np.float32), leakage, by_input

    def __call__(self, point: Singles) -> tuple[float, Singles]:
        return _evaluate(point, *self._terms)[:2]

    def at(self, point: Singles) -> tuple[Floats, Floats, Floats]:
        """f, g and the mapping."""
        scales, p_x = self._terms[:2]
        features = point.reshape(scales.shape) * scales.astype(float)
        f, g = features[: len(p_x)], features[len(p_x) :]
        mapping = _evaluate(point, *self._terms)[2].astype(float)
        return f - p_x @ f, g, mapping / mapping.sum(axis=1, keepdims=True)


@kernel
def _evaluate(
    point: Singles, scales: Singles, p_x: Floats, logits: Singles, t: float, temperatures: Floats
) -> tuple[float, Singles, Singles]:
    """Minus the softened right side, its gradient, and the softmin."""
    (inputs, outputs), rank = logits.shape, scales.shape[1]
    f, g = np.empty((inputs, rank), np.float32), np.empty((outputs, rank), np.float32)
    mean, lengths, value = np.zeros(rank), np.zeros(outputs), 0.0
    for x in range(inputs):
        for k in range(rank):
            f[x, k] = point[x * rank + k] * scales[x, k]
            mean[k] += p_x[x] * f[x, k]
    for x in range(inputs):
        for k in range(rank):
            f[x, k] -= mean[k]
            value += t * p_x[x] * f[x, k] * f[x, k]
    for y in range(outputs):
        for k in range(rank):
            g[y, k] = point[(inputs + y) * rank + k] * scales[inputs + y, k]
            lengths[y] += g[y, k] * g[y, k]

    mapping, p_y = np.dot(f, g.T), np.zeros(outputs)
    for x in range(inputs):
        peak, total, temperature = np.float32(-1e30), 0.0, temperatures[x]
        for y in range(outputs):
            mapping[x, y] = logits[x, y] + (lengths[y] - 2 * mapping[x, y]) / temperature
            peak = max(peak, mapping[x, y])
        for y in range(outputs):
            below = mapping[x, y] - peak
            mapping[x, y] = np.exp(below) if below > -25 else 0
            total += mapping[x, y]
        value += temperature * p_x[x] * (peak + np.log(total))
        for y in range(outputs):
            mapping[x, y] /= total
            p_y[y] += p_x[x] * mapping[x, y]

    gradient, met, pull = np.empty_like(point), np.dot(mapping, g), np.zeros(rank)
    for y in range(outputs):
        for k in range(rank):
            pull[k] += p_y[y] * g[y, k]
    for x in range(inputs):
        for k in range(rank):
            slope = t * f[x, k] - met[x, k] + pull[k]
            gradient[x * rank + k] = 2 * p_x[x] * slope * scales[x, k]
            f[x, k] *= p_x[x]
    received = np.dot(mapping.T, f)
    for y in range(outputs):
        for k in range(rank):
            slope = p_y[y] * g[y, k] - received[y, k]
            gradient[(inputs + y) * rank + k] = 2 * slope * scales[inputs + y, k]
    return value, gradient, mapping


def _clipped(p_x: Floats, mapping: Floats, leakage: float) -> Floats:
    """Lower the correlations that are too high. They lag where they matter least to the cost."""
    root = np.sqrt(p_x)[:, None]
    for _ in range(CLIPS):
        p_y = p_x @ mapping + 1e-100
        centred = root * (mapping - p_y)
        values, vectors = np.linalg.eigh(centred / p_y @ centred.T)
        over = values > leakage
        excess = vectors[:, over] * (1 - np.sqrt(leakage / values[over]))
        mapping = np.maximum(mapping - excess @ (vectors[:, over].T @ centred) / root, 0)
        mapping /= mapping.sum(axis=1, keepdims=True)
    return mapping
