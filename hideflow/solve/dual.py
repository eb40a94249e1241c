"""The Lagrange dual of OPT1, in units of distortion, with information in nats.

For each secret take any β > 0 and any v[y, s], and for each histogram bar any μ. With
u[y, s] = v[y, s]/β - log Σ_s P(s | block of y) exp(v[y, s]/β), and

    cost(x, y) = d(x, y) + Σ_secrets β Σ_s P(s|x) u[y, s] + Σ_j μ_j(y_j),

every mapping that keeps the histograms obeys

    E d + Σ_secrets β I(S; Y | block) ≥ Σ_x P(x) min_y cost(x, y) - Σ_j E μ_j(X_j).

The right side is concave in (v, β, μ). In these units v stays bounded as leakage tends to
zero, so the cheap pairs stay few there too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats
from hideflow.solve.problem import Problem
from hideflow.solve.scan import Edges
from hideflow.solve.softmin import softmin


@dataclass(frozen=True)
class Smoothing:
    """Softmin temperature, the weight of the barrier on β, and each I(S; Y | block)'s limit."""

    temperature: float
    barrier: float
    limits: Floats


@dataclass(frozen=True)
class Point:
    """The variables (v, β, μ) as one vector, and what follows from them for each output."""

    variables: Floats
    beta: Floats
    prices: Floats
    u: Floats
    beliefs: Floats  # P(s | block) exp(u), which at the optimum is the mapping's P(s|y)
    surprises: Floats  # each secret's divergence of the belief from the prior


@dataclass(frozen=True)
class Response:
    """The softmin mapping at a point."""

    chances: Floats
    received: Floats  # P(y, s) for every secret's values, then P(y)
    distortion: float
    objective: float  # the smoothed dual, which Newton's method maximizes
    bound: float  # the right side of the inequality
    smoothing_gap: float  # how far the mapping's mean cost is above the least


class Dual:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        conditionals = np.hstack(problem.secrets)
        sizes = [secret.shape[1] for secret in problem.secrets]
        self.features = np.column_stack([conditionals, np.ones(len(conditionals))])
        self.owner = np.repeat(np.arange(len(sizes)), sizes)
        self.by_secret = np.eye(len(sizes))[self.owner]
        self._firsts = np.cumsum(sizes) - sizes
        # The most that a unit change of v can move one input's cost against another's.
        spread = np.maximum.reduceat(np.ptp(conditionals, axis=0), self._firsts)
        self.spread = np.maximum(spread, 1e-6)[self.owner]

        self._mass = problem.p_x[:, None] * self.features
        blocks = problem.by_block.T @ self._mass
        self.priors = (blocks[:, :-1] / blocks[:, -1:])[problem.distance.output_blocks]
        with np.errstate(divide="ignore"):
            self._log_priors = np.log(self.priors)

        outputs, columns = problem.categories.shape
        starts = np.arange(outputs + 1) * columns
        bars = int(problem.categories.max(initial=-1)) + 1
        self.bars_of = sparse.csr_array(
            (np.ones(outputs * columns), problem.categories.ravel(), starts), (outputs, bars)
        )
        self.histogram_of = self.bars_of.T.tocsr()
        self.histogram = self.histogram_of @ problem.p_x if bars else np.zeros(0)

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of the parts v, β and μ."""
        first, second = self.priors.size, self.priors.size + len(self._firsts)
        return vector[:first].reshape(self.priors.shape), vector[first:second], vector[second:]

    def per_secret(self, values: Floats) -> Floats:
        """Each secret's sum over its values, repeated for each of them."""
        return values @ self.by_secret @ self.by_secret.T

    def start(self) -> Point:
        """A point whose beliefs lie between the prior and what the unchanged data tells."""
        beta = np.full(len(self._firsts), 2 * self.problem.distance.unit / len(self._firsts))
        received = self.problem.nearest.T @ self._mass
        expected = received[:, -1:] * self.priors
        lift = np.divide(received[:, :-1], expected, np.ones_like(expected), where=expected > 0)
        v = beta[self.owner] * np.log(np.minimum((1 + lift) / 2, 20)) / 2
        return self.at(np.concatenate([v.ravel(), beta, np.zeros_like(self.histogram)]))

    def at(self, variables: Floats) -> Point:
        v, beta, mu = self.split(variables)
        scaled = v / beta[self.owner]
        logits = scaled + self._log_priors
        peak = np.maximum.reduceat(logits, self._firsts, axis=1)
        weights = np.exp(logits - peak[:, self.owner])
        totals = weights @ self.by_secret
        log_totals = np.log(totals) + peak
        u = scaled - log_totals[:, self.owner]
        beliefs = weights / totals[:, self.owner]
        prices = np.column_stack([v, self.bars_of @ mu - log_totals @ beta])
        return Point(variables, beta, prices, u, beliefs, (beliefs * u) @ self.by_secret)

    def respond(self, point: Point, edges: Edges, smoothing: Smoothing) -> Response:
        chances, received, soft, hard, distortion = softmin(
            edges.starts,
            edges.outputs,
            edges.distances,
            self.problem.p_x,
            self.features,
            point.prices,
            smoothing.temperature,
        )
        mu = self.split(point.variables)[2]
        wanted, reached = mu @ self.histogram, mu @ (self.histogram_of @ received[:, -1])
        penalty = point.beta @ smoothing.limits - smoothing.barrier * np.log(point.beta).sum()
        return Response(
            chances,
            received,
            distortion,
            objective=soft - wanted - penalty,
            # Valid for the histograms wanted and for those reached, so no gap is negative.
            bound=hard - float(max(wanted, reached)) - edges.slack,
            smoothing_gap=distortion + float(np.vdot(point.prices, received)) - hard,
        )

    def gradient(self, point: Point, response: Response, smoothing: Smoothing) -> Floats:
        joint, p_y = response.received[:, :-1], response.received[:, -1]
        return np.concatenate(
            [
                (joint - p_y[:, None] * point.beliefs).ravel(),
                p_y @ point.surprises - smoothing.limits + smoothing.barrier / point.beta,
                self.histogram_of @ p_y - self.histogram,
            ]
        )

    def leakages(self, response: Response) -> Floats:
        """Each secret's I(S; Y | block)."""
        joint, p_y = response.received[:, :-1], response.received[:, -1:]
        ratio = np.divide(joint, p_y * self.priors, np.ones_like(joint), where=joint > 1e-200)
        return np.asarray((joint * np.log(ratio)).sum(axis=0) @ self.by_secret)
