"""Damped Newton steps on the smoothed dual, over a fixed set of edges."""

from collections.abc import Callable

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.solve.dual import Dual, Point, Response, Smoothing
from hideflow.solve.scan import Codes, Edges
from hideflow.solve.softmin import covariance_diagonal, covariance_times, undecided

# Changes of cost, in temperatures. The softmin is near quadratic only over a few of them.
MAX_DRIFT = 8.0
RADIUS = 3.0
LINEAR_RADIUS = 9.0
RULE_REACH = 2.0  # a cap's multiplier moves a cost by less than its own change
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
        whole = self.dual
        if whole.views.paired is None:
            return self._climb(point, edges, smoothing, effort)
        # Most pairs (k, y) have no edge, and so nothing to learn from these steps.
        self.dual, few, places = whole.narrowed(edges)
        top, _ = self._climb(self.dual.at(point.variables[places]), few, smoothing, effort)
        self.dual, variables = whole, point.variables.copy()
        variables[places] = top.variables
        point = whole.at(variables)
        return point, whole.respond(point, edges, smoothing)

    def _climb(
        self, point: Point, edges: Edges, smoothing: Smoothing, effort: int
    ) -> tuple[Point, Response]:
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
        views, linear = dual.views, dual.linear
        p_y = np.ascontiguousarray(response.received[:, -1])
        beliefs, surprises, beta = point.beliefs, point.surprises, dual.per_value(point.beta)
        by_target = p_y[views.spans[-1]]
        curved = (*undecided(edges.starts, edges.outputs, response.chances, p_x, by_target), p_x)
        stiffness = p_y[:, None] * beliefs / beta
        centred = point.u - surprises[:, dual.owner]

        # Damping each variable by its own gradient keeps its step within its own reach.
        reach = self.radius * temperature
        slope_v, slope_beta, slope_mu = dual.split(np.abs(gradient))
        reach_v = np.minimum(reach / dual.spread, beta * (1 + np.abs(point.u) / 2))
        mu, rising = dual.split(point.variables)[2], dual.split(gradient)[2] > 0
        room = np.where(rising, linear.highest - mu, mu - linear.lowest) + 1e-9 * reach
        is_bar = np.arange(len(mu)) < linear.bars
        least = np.where(is_bar, 1e-7, 1e-7 / len(views.outputs))
        reach_mu = np.where(is_bar, min(reach, RADIUS * temperature), RULE_REACH * reach)
        damping = _join(
            (slope_v + 1e-9 / len(p_y)) / reach_v,
            2 * slope_beta / point.beta + smoothing.barrier / point.beta**2,
            (slope_mu + least) / np.minimum(room, reach_mu),
        )
        diagonal = _variances(dual, point, curved) / temperature + damping
        diagonal += _join(
            stiffness * (1 - beliefs),
            dual.summed(stiffness * centred**2),
            np.zeros_like(slope_mu),
        )

        def curvature_times(vector: Floats) -> Floats:
            v, b, mu = dual.split(vector)
            offsets = dual.weighed(surprises, b) - np.einsum("ys,ys->y", beliefs, v)
            flow = covariance_times(*curved, dual.features, dual.prices(v, offsets, mu))
            flow = views.to_rows(flow / temperature)
            tilt = v - centred * dual.per_value(b)
            tilt = stiffness * (tilt - dual.per_secret(beliefs * tilt))
            return damping * vector + _join(
                flow[:, :-1] - flow[:, -1:] * beliefs + tilt,
                views.totals(flow[:, -1], surprises) - dual.summed(tilt * centred),
                linear.reached(flow),
            )

        step = _conjugate_gradients(curvature_times, gradient, diagonal, effort)
        v, _, change = dual.split(step)
        np.clip(change, linear.lowest - mu, linear.highest - mu, out=change)
        v -= dual.per_secret(beliefs * v)
        v /= np.maximum(1, np.abs(v * dual.spread).max(axis=1, keepdims=True) / (1.5 * reach))
        return step


def _variances(dual: Dual, point: Point, curved: tuple[Ints, Codes, Floats, Floats]) -> Floats:
    """The diagonal of the softmin's curvature, times the temperature."""
    starts, targets, chances, p_x = curved
    views, linear, outputs = dual.views, dual.linear, dual.views.spans[0]
    ends = targets if views.paired is None else views.paired[targets].astype(np.int32)

    def spread(
        rows: Codes, features: Floats, beliefs: Floats, surprises: Floats, bars: int = 0
    ) -> tuple[Floats, Floats, Floats]:
        categories = linear.categories if bars else np.zeros((len(beliefs), 0), np.int64)
        return covariance_diagonal(
            starts, rows, chances, p_x, features, beliefs, surprises, categories, bars
        )

    of_v, of_beta, of_mu = spread(
        ends, dual.features, point.beliefs[outputs], point.surprises[outputs], linear.bars
    )
    if views.paired is not None:
        pairs = views.spans[1]
        more = spread(targets, dual.features, point.beliefs[pairs], point.surprises[pairs])
        of_v, of_beta = np.vstack([of_v, more[0]]), np.append(of_beta, more[1])
    if len(linear.rules):
        nothing = np.zeros((len(views.outputs), len(linear.rules)))
        of_mu = np.append(of_mu, spread(ends, dual.features @ linear.rules.T, nothing, nothing)[0])
    return _join(of_v, of_beta, of_mu)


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
