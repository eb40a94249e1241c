"""OPT3 on a small alphabet, by a primal-dual interior-point method made for its structure.

With r = sqrt(P(X)), B = diag(r) W and q = P(Y), ρ² ≤ t says that S = t I + r rᵀ − Σ_y b bᵀ / q
is positive semidefinite. Newton's equations for B fall apart by output, which leaves one system
in the multiplier Z of S: an eighth of the work of a system in B.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from hideflow.arrays import Floats, Ints
from hideflow.blind.goal import Floor, Goal
from hideflow.compiled import kernel

MAX_STEPS = 80
TO_BOUNDARY = 0.85
LEAST_CENTRING = 0.1
CORRECTIONS = 3


class _Point(NamedTuple):
    b: Floats
    s: Floats
    t: float
    z: Floats
    xi: Floats  # the multipliers of B ≥ 0
    v: Floats  # of the rows' sums
    price: float  # of the distortion
    # Where the floor's tangent touches. It follows B / q, which jumps about for a dying output.
    e: Floats

    def moved(self, step: "_Point", length: float) -> "_Point":
        return _Point(*(a + length * d for a, d in zip(self, step, strict=True)))  # type: ignore[operator, arg-type]

    @property
    def barrier(self) -> float:
        products = np.vdot(self.s, self.z) + np.vdot(self.b, self.xi)
        return float(products / (len(self.s) + self.b.size))

    def reach(self, step: "_Point") -> float:
        """How much of the step stays inside the cones."""
        rates = [
            -eigh(step.s, self.s, eigvals_only=True, check_finite=False)[0],
            -eigh(step.z, self.z, eigvals_only=True, check_finite=False)[0],
            (-step.b / self.b).max(),
            (-step.xi / self.xi).max(),
        ]
        return float(1 / max(*rates, 1e-9))


def interior_steps(p_x: Floats, costs: Floats, goal: Goal) -> Iterator[tuple[Floats, Floor]]:
    """Mappings that come ever nearer to the goal, each with a proved floor."""
    (inputs, outputs), root = costs.shape, np.sqrt(p_x)
    usual = np.bincount(costs.argmin(axis=1), p_x, outputs)
    b, eye = np.outer(root, (usual + 1 / outputs) / 2), np.eye(inputs)
    xi, e = 1 / (b.size * b), b / (root @ b)
    at = _Point(b, eye, goal.leakage or 1.0, eye / inputs, xi, 0 * root, 1.0, e)
    packed = inputs * (inputs + 1) // 2
    room = np.empty((packed, packed)), np.zeros((packed + inputs + 1,) * 2)
    for _ in range(MAX_STEPS):
        newton = _Newton(root, root[:, None] * costs, goal, at)
        yield at.b / at.b.sum(axis=1, keepdims=True), newton.floor()
        try:
            at = newton.advance(*room)
        except np.linalg.LinAlgError:  # as near to the optimum as rounding allows
            return


class _Newton:
    def __init__(self, root: Floats, costs: Floats, goal: Goal, at: _Point) -> None:
        self.root, self.costs, self.goal, self.at = root, costs, goal, at
        self.p_y = root @ at.b
        self.e = at.b / self.p_y  # by column, P(x|y) / r
        self.pairs = np.triu_indices(len(root))
        self.place = np.zeros_like(at.z, np.int64)
        self.place[self.pairs] = self.place.T[self.pairs] = np.arange(len(self.pairs[0]))
        self.gradient = self._gradient(at.z, self.e) + at.price * costs

    def floor(self) -> Floor:
        """⟨Z, Σ b bᵀ / q⟩ is convex and homogeneous in B, so its tangent bounds it everywhere."""
        root, z, price = self.root, self.at.z, self.at.price
        if price <= 0:
            return Floor()
        tangent = self._gradient(z, self.at.e) + price * self.costs
        return Floor(root @ (tangent.min(axis=1) - z @ root) / price, np.trace(z) / price)

    def advance(self, products: Floats, system: Floats) -> _Point:
        """One predictor step, corrected for as long as that lengthens it."""
        at = self.at
        self._factor(products, system)
        step = self._direction(0 * at.s, 0 * at.b)
        shrunk = at.moved(step, min(at.reach(step), 1)).barrier / at.barrier
        aim, best, reach = at.barrier * max(shrunk**5, LEAST_CENTRING), step, 0.0
        for _ in range(CORRECTIONS):
            curve = self.z_inverse @ step.z @ step.s
            step = self._direction(
                aim * self.z_inverse - (curve + curve.T) / 2, aim - step.b * step.xi
            )
            if (further := at.reach(step)) <= reach:
                break
            best, reach = step, further
            if TO_BOUNDARY * reach >= 1:
                break
        if (moved := at.moved(best, min(TO_BOUNDARY * reach, 1))).barrier < at.barrier:
            return moved
        step = self._direction(aim * self.z_inverse, np.full_like(at.b, aim))
        return at.moved(step, min(TO_BOUNDARY * at.reach(step), 1))

    def _gradient(self, z: Floats, e: Floats) -> Floats:
        pulled = z @ e
        return np.asarray(2 * pulled - np.outer(self.root, (e * pulled).sum(axis=0)))

    def _change(self, of_b: Floats) -> Floats:
        """The derivative of Σ b bᵀ / q along this change of B."""
        half = (of_b - self.e * (self.root @ of_b) / 2) @ self.e.T
        return np.asarray(half + half.T)

    def _by_output(self, columns: Floats) -> Floats:
        return np.asarray(np.matvec(self.inverses, columns.T).T)

    def _factor(self, products: Floats, system: Floats) -> None:
        at, root, e, (i, j) = self.at, self.root, self.e, self.pairs
        size, packed = len(root), len(i)
        half = self._gradient(at.z, self.e).T[:, :, None] * root / 2
        hessians = (at.z - half - half.mT) * (2 / self.p_y)[:, None, None]
        hessians[:, range(size), range(size)] += (at.xi / at.b).T
        self.inverses, self.z_inverse = np.linalg.inv(hessians), np.linalg.inv(at.z)
        self.z_inverse = (self.z_inverse + self.z_inverse.T) / 2
        left = self.inverses - e.T[:, :, None] * (root @ self.inverses)[:, None] / 2
        both = left - (left @ root)[:, :, None] * e.T[:, None] / 2
        firsts = np.vstack([4 * both[:, i, j], self.z_inverse[i, j]])
        seconds = np.vstack([(e[i] * e[j]).T, at.s[i, j]])
        np.matmul(np.vstack([firsts, seconds]).T, np.vstack([seconds, firsts]), out=products)
        # The unknowns are the upper triangle of Z, then v, then the price. Only the lower
        # triangle of the system is filled.
        system[packed:] = 0
        _symmetric_products(products, self.place, i, j, system)
        with_rows = (e @ left.reshape(len(left), -1)).reshape(size, size, size)
        system[packed:-1, :packed] = -2 * (with_rows[i, j] + with_rows[j, i]).T
        system[packed:-1, packed:-1] = self.inverses.sum(axis=0)
        system[-1, -1] = 1
        if self.goal.distortion is not None:
            priced = self._by_output(self.costs)
            system[-1, :packed] = 2 * self._change(priced)[i, j]
            system[-1, packed:] = *-priced.sum(axis=1), np.vdot(self.costs, priced)
        system[np.diag_indices_from(system)] *= 1 + 1e-13
        self.factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        self.trace = np.concatenate([2.0 * (i == j), np.zeros(size + 1)])
        self.along_t = cho_solve(self.factor, self.trace, check_finite=False)

    def _direction(self, s_aim: Floats, b_aim: Floats) -> _Point:
        """Towards S = `s_aim` and B ∘ Ξ = `b_aim`, with every equation met."""
        at, root, limit, eye = self.at, self.root, self.goal.distortion, np.eye(len(self.root))
        free = self._by_output(at.v[:, None] - self.gradient + b_aim / at.b)
        slack = at.t * eye + np.outer(root, root) - at.b @ self.e.T
        right = [
            2 * (s_aim - slack + self._change(free))[self.pairs],
            root - (at.b + free).sum(axis=1),
            [0 if limit is None else np.vdot(self.costs, at.b + free) - limit],
        ]
        solved, t = cho_solve(self.factor, np.concatenate(right), check_finite=False), 0.0
        if limit is not None:
            t = (self.trace @ solved - 1 + np.trace(at.z)) / (self.trace @ self.along_t)
            solved -= t * self.along_t
        z, v, price = solved[self.place] * (1 + eye), solved[-len(root) - 1 : -1], solved[-1]
        b = free + self._by_output(v[:, None] - self._gradient(z, self.e) - price * self.costs)
        s = slack - at.s + t * eye - self._change(b)
        e = self.e - at.e + (b - self.e * (root @ b)) / self.p_y
        return _Point(b, s, t, z, (b_aim - at.xi * b) / at.b - at.xi, v, price, e)


@kernel
def _symmetric_products(products: Floats, place: Ints, i: Ints, j: Ints, system: Floats) -> None:
    """The matrix of Z ↦ Σ (G Z E + E Z G), from products[ik, jl] = Σ (G_ik E_jl + E_ik G_jl)."""
    for row in range(len(i)):
        first, second, line = place[i[row]], place[j[row]], system[row]
        for k in range(i[row] + 1):
            of_first, of_second = products[first[k]], products[second[k]]
            start = place[k, k] - k
            for other in range(k, min(len(place), row - start + 1)):
                line[start + other] = of_first[second[other]] + of_second[first[other]]
