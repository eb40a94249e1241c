"""Damped Newton steps on the smoothed dual, over a fixed set of edges."""

from collections.abc import Callable

import numpy as np

from hideflow.arrays import Floats
from hideflow.solve.dual import Dual, Point, Response, Smoothing
from hideflow.solve.scan import Edges
from hideflow.solve.softmin import covariance_diagonal, covariance_times, undecided

# Changes of cost, in temperatures. The softmin is near quadratic only over a few of them.
MAX_DRIFT = 8.0
RADIUS = 3.0
LINEAR_RADIUS = 9.0
STEPS_PER_SCAN = 5
CG_STEPS = 60
CG_TOLERANCE = 0.1


class Newton:
    def __init__(self, dual: Dual) -> None:
        self.dual = dual
        self.radius = RADIUS

    def ascend(
        self, point: Point, edges: Edges, smoothing: Smoothing, effort: int
    ) -> tuple[Point, Response]:
        """Climb until the top is near, or prices have moved so far that the edges are stale.

        More `effort` solves each Newton system more exactly.
        """
        dual, start = self.dual, point
        typical = dual.problem.p_x @ dual.features
        response = dual.respond(point, edges, smoothing)
        for _ in range(STEPS_PER_SCAN):
            gradient = dual.gradient(point, response, smoothing)
            step = self._direction(point, response, edges, smoothing, gradient, effort)
            point, response, gain = self._search(point, response, edges, smoothing, gradient, step)
            change = point.prices - start.prices
            drift = np.abs(change @ typical) + np.ptp(change[:, :-1] * dual.spread, axis=1) / 2
            if drift.max() > MAX_DRIFT * smoothing.temperature or gain < 1e-3 * smoothing.barrier:
                break
        return point, response

    def _search(
        self,
        point: Point,
        response: Response,
        edges: Edges,
        smoothing: Smoothing,
        gradient: Floats,
        step: Floats,
    ) -> tuple[Point, Response, float]:
        """Backtrack along the step, and adapt the radius to how that went."""
        slope = float(gradient @ step)
        fall = float((-self.dual.split(step)[1] / point.beta).max())
        length = 0.6 / max(fall, 0.6)
        for halvings in range(12):
            trial = self.dual.at(point.variables + length * step)
            answer = self.dual.respond(trial, edges, smoothing)
            if answer.objective >= response.objective + 0.1 * length * max(slope, 0):
                nearly_linear = answer.objective - response.objective > 0.75 * slope
                largest = LINEAR_RADIUS if nearly_linear else RADIUS
                self.radius = np.clip(self.radius * (0.6 if halvings else 1.5), 0.3, largest)
                return trial, answer, slope
            length /= 2
        self.radius = max(self.radius / 4, 0.01)
        return point, response, 0.0

    def _direction(
        self,
        point: Point,
        response: Response,
        edges: Edges,
        smoothing: Smoothing,
        gradient: Floats,
        effort: int,
    ) -> Floats:
        dual, p_x, temperature = self.dual, self.dual.problem.p_x, smoothing.temperature
        p_y = np.ascontiguousarray(response.received[:, -1])
        beliefs, surprises, beta = point.beliefs, point.surprises, point.beta
        curved = (*undecided(edges.starts, edges.outputs, response.chances, p_x, p_y), p_x)
        stiffness = p_y[:, None] * beliefs / beta[dual.owner]
        centred = point.u - surprises[:, dual.owner]

        # Damping each variable by its own gradient keeps its step within its own reach.
        reach = self.radius * temperature
        slope_v, slope_beta, slope_mu = dual.split(np.abs(gradient))
        reach_v = np.minimum(reach / dual.spread, beta[dual.owner] * (1 + np.abs(point.u) / 2))
        damping = _join(
            (slope_v + 1e-9 / len(p_y)) / reach_v,
            2 * slope_beta / beta + smoothing.barrier / beta**2,
            (slope_mu + 1e-7) / min(reach, RADIUS * temperature),
        )
        spread_of = covariance_diagonal(
            *curved, dual.features, beliefs, surprises, dual.problem.categories, len(slope_mu)
        )
        diagonal = _join(*spread_of) / temperature + damping
        diagonal += _join(
            stiffness * (1 - beliefs),
            (stiffness * centred**2).sum(axis=0) @ dual.by_secret,
            np.zeros_like(slope_mu),
        )

        def curvature_times(vector: Floats) -> Floats:
            v, b, mu = dual.split(vector)
            offsets = surprises @ b + dual.bars_of @ mu - np.einsum("ys,ys->y", beliefs, v)
            flow = covariance_times(*curved, dual.features, np.column_stack([v, offsets]))
            flow /= temperature
            tilt = v - centred * b[dual.owner]
            tilt = stiffness * (tilt - dual.per_secret(beliefs * tilt))
            return damping * vector + _join(
                flow[:, :-1] - flow[:, -1:] * beliefs + tilt,
                flow[:, -1] @ surprises - np.einsum("ys,ys->s", tilt, centred) @ dual.by_secret,
                dual.histogram_of @ flow[:, -1],
            )

        step = _conjugate_gradients(curvature_times, gradient, diagonal, effort)
        v = dual.split(step)[0]
        v -= dual.per_secret(beliefs * v)
        v /= np.maximum(1, np.abs(v * dual.spread).max(axis=1, keepdims=True) / (1.5 * reach))
        return step


def _join(v: Floats, beta: Floats, mu: Floats) -> Floats:
    return np.concatenate([v.ravel(), beta, mu])


def _conjugate_gradients(
    times: Callable[[Floats], Floats], target: Floats, diagonal: Floats, effort: int
) -> Floats:
    """SciPy's version stops on the plain residual, which would ignore the rare outputs."""
    solution, residual = np.zeros_like(target), target.copy()
    direction = residual / diagonal
    size = first_size = residual @ direction
    for _ in range(CG_STEPS * effort):
        if size <= (CG_TOLERANCE / effort**2) ** 2 * first_size:
            break
        image = times(direction)
        length = size / (direction @ image)
        solution += length * direction
        residual -= length * image
        scaled = residual / diagonal
        previous, size = size, residual @ scaled
        direction = scaled + size / previous * direction
    return solution
