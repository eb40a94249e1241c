"""OPT3 on hundreds of symbols, by Douglas-Rachford splitting with Anderson's acceleration.

ρ² ≤ t says that [[t I + r rᵀ, B], [Bᵀ, diag(P(Y))]] is positive semidefinite, with r = sqrt(P(X))
and B = diag(r) W. Each step projects on that cone and on W ≥ 0, and then, in closed form, on the
linear equations. The part that the cone cuts off is a dual point, and so a proof.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from hideflow.arrays import Floats
from hideflow.blind.goal import Candidate, Floor, Goal

# Rows and columns are scaled by their chance to this power. At 0 the dual of a rare symbol
# converges last, and at 1/4 its row of the mapping does.
SCALING = 0.2
EVENNESS = 0.2
PULL = 0.1  # the weight of the objective against that of the cone
SIGN_WEIGHT = 3.0
MEMORY = 10
CHECK_EVERY = 10
WORK = 4.5e11  # steps times the cube of the matrix's side; a count, so that results repeat
MAX_STEPS = 2000


def splitting_steps(
    p_x: Floats, costs: Floats, goal: Goal, start: Candidate
) -> Iterator[tuple[Floats, Floor]]:
    """Mappings that come ever nearer to the goal, each with a proved floor."""
    split = _Split(p_x, costs, goal, start)
    state = split.joined(p_x[:, None] * start.matrix / split.mass, start.leakage)
    state[: split.side**2] -= split.dual.ravel()
    yield start.matrix, split.floor()
    accelerator = _Anderson(len(state))
    for step in range(1, min(int(WORK / sum(costs.shape) ** 3), MAX_STEPS) + 1):
        state = accelerator.next(state, split.residual(state))
        if step % CHECK_EVERY == 0:
            yield split.mapping(), split.floor()


class _Split:
    """The variable x is P(x, y) / (g[x] h[y])."""

    def __init__(self, p_x: Floats, costs: Floats, goal: Goal, start: Candidate) -> None:
        self.p_x, self.costs, self.goal, (self.size, outputs) = p_x, costs, goal, costs.shape
        self.rho = rho = max(start.leakage, 1e-4) ** 0.5
        p_y = (1 - EVENNESS) * p_x @ start.matrix + EVENNESS / outputs
        self.g, self.h = g, h = p_x ** (0.5 - SCALING), p_y ** (0.5 - SCALING)
        self.mass, self.side = np.outer(g, h), self.size + outputs
        self.of_t, self.corner = p_x ** (2 * SCALING) / rho, np.outer(p_x / g, p_x / g) / rho
        self.shrink = 1 / ((2 + SIGN_WEIGHT) * (h / rho) ** 2 + g @ g)
        self.dearer = self._fit(costs * self.mass, 0 * p_x)
        self.pull = PULL * rho * (self.of_t @ self.of_t)
        # The slope of keep-or-resample's curve, which is near to the optimum's.
        self.price = self.pull * 2 * rho * (1 - rho) / max(start.distortion, 1e-9)
        self.dual = self._likely_dual(start)

    def joined(self, x: Floats, t: float) -> Floats:
        corner = self.corner + np.diag(t * self.of_t)
        block = np.block([[corner, x], [x.T, np.diag(self.rho * (self.g @ x) / self.h)]])
        return np.concatenate([block.ravel(), SIGN_WEIGHT**0.5 * x.ravel()])

    def _likely_dual(self, start: Candidate) -> Floats:
        """The best whose features are those in which the distance is a squared Euclidean one."""
        p_x, costs, root = self.p_x, self.costs, self.rho**0.5
        p_y = self.h ** (1 / (0.5 - SCALING))
        centred = costs - p_x @ costs - (costs @ p_y)[:, None] + p_x @ costs @ p_y
        left, values, right = np.linalg.svd(np.sqrt(np.outer(p_x, p_y)) * centred / -2, False)
        of_x = left * np.sqrt(values / p_x[:, None])
        of_y = right.T * np.sqrt(values / p_y[:, None])
        # With x's features stretched and y's shrunk alike, the floor's intercept is a closed form.
        stretches = np.geomspace(0.5, 2 / self.rho, 60)
        intercepts = (p_x @ costs - (of_y**2).sum(axis=1) / stretches[:, None]).min(axis=1)
        bounds = (intercepts - start.distortion) / stretches / values.sum()
        if bounds.max() <= 0:
            return np.zeros((self.side, self.side))
        stretch = stretches[bounds.argmax()]
        of_x *= self.g[:, None] * root * stretch**0.5
        of_y *= self.h[:, None] / root / -(stretch**0.5)
        self.price = self.pull / stretch / values.sum()
        factor = np.vstack([of_x, of_y])
        return np.asarray(self.price * factor @ factor.T)

    def residual(self, state: Floats) -> Floats:
        size, limit = self.size, self.goal.distortion
        block = state[: self.side**2].reshape(self.side, self.side)
        signed = state[self.side**2 :].reshape(self.costs.shape)
        # Single precision is enough, because any factor gives a valid dual point.
        values, vectors = eigh(block.astype(np.float32), driver="evd", check_finite=False)
        factor = (vectors[:, values < 0] * np.sqrt(-values[values < 0])).astype(float)
        self.dual = factor @ factor.T
        diagonal = block.diagonal() + 2 * self.dual.diagonal()
        wanted = 2 * block[:size, size:] + 4 * self.dual[:size, size:]
        wanted += SIGN_WEIGHT**0.5 * np.abs(signed)
        wanted += np.outer(self.g, self.rho * diagonal[size:] / self.h)
        x, t = self._fit(wanted, self.p_x / self.g), self.goal.leakage or 0.0
        if limit is not None:
            priced = self.costs * self.mass
            self.price = max(np.vdot(priced, x) - limit, 0) / np.vdot(priced, self.dearer)
            t = (diagonal[:size] - self.corner.diagonal()) @ self.of_t - self.pull
            t /= self.of_t @ self.of_t
        self.x = x - self.price * self.dearer
        projected = np.concatenate([(block + self.dual).ravel(), np.maximum(signed, 0).ravel()])
        return np.asarray(self.joined(self.x, t) - projected)

    def mapping(self) -> Floats:
        rows = np.maximum(self.x, 0) * self.h
        return np.asarray(rows / rows.sum(axis=1, keepdims=True))

    def floor(self) -> Floor:
        if self.price <= 0:
            return Floor()
        size, dual = self.size, self.dual / self.price
        reduced = self.costs - 2 * dual[:size, size:] / self.mass
        reduced -= self.rho * dual.diagonal()[size:] / self.h**2
        intercept = self.p_x @ reduced.min(axis=1) - np.vdot(dual[:size, :size], self.corner)
        return Floor(intercept, dual.diagonal()[:size] @ self.of_t)

    def _fit(self, wanted: Floats, sums: Floats) -> Floats:
        """The least-squares x with x @ h = sums."""
        g, h, shrink = self.g, self.h, self.shrink
        x = (wanted - np.outer(g, shrink * (g @ wanted))) / (2 + SIGN_WEIGHT)
        lack, lost = sums - x @ h, h**2 @ shrink
        shift = (lack + g * (g @ lack) * lost / (h @ h - lost * (g @ g))) / (h @ h)
        return np.asarray(x + np.outer(shift, h) - np.outer(g, shrink * h * (g @ shift)))


class _Anderson:
    """Extrapolates a fixed-point iteration from its last steps, and backs off where that hurts."""

    def __init__(self, size: int) -> None:
        self.residuals, self.images = np.zeros((2, MEMORY, size), np.float32)
        self.gram = np.zeros((MEMORY, MEMORY))
        self.count = 0
        self.last: tuple[Floats, Floats] | None = None

    def next(self, state: Floats, residual: Floats) -> Floats:
        last, image = self.last, state + residual
        if last and self.count and residual @ residual > 4 * last[0] @ last[0]:
            self.last, self.count = None, 0
            return last[1]
        self.last = residual, image
        if last is None:
            return image
        slot, self.count = self.count % MEMORY, self.count + 1
        self.residuals[slot], self.images[slot] = residual - last[0], image - last[1]
        used = min(self.count, MEMORY)
        known, gram = self.residuals[:used], self.gram[:used, :used]
        gram[slot] = gram[:, slot] = known @ known[slot]
        damped = gram + (1e-7 * np.trace(gram) + 1e-30) * np.eye(used)
        weights = np.linalg.solve(damped, known @ residual.astype(np.float32))
        return np.asarray(image - weights.astype(np.float32) @ self.images[:used])
