"""The Lagrange dual of OPT1, in units of distortion, with information in nats.

For each secret take any β > 0 and any v[y, s], and for each histogram bar any μ. With
u[y, s] = v[y, s]/β - log Σ_s P(s | block of y) exp(v[y, s]/β), and

    cost(x, y) = d(x, y) + Σ_secrets β Σ_s P(s|x) u[y, s] + Σ_j μ_j(y_j),

every mapping that keeps the histograms obeys

    E d + Σ_secrets β I(S; Y | block) ≥ Σ_x P(x) min_y cost(x, y) - Σ_j E μ_j(X_j).

The right side is concave in (v, β, μ). In these units v stays bounded as leakage tends to
zero, so the cheap pairs stay few there too.

A limit on I(S; Y | K) adds a β and a v[(k, y), s] of the same form (see the views module). Caps and
quotas add multipliers beside μ (see the linear module).
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.information import NATS_PER_BIT
from hideflow.solve.linear import Linear
from hideflow.solve.problem import Problem
from hideflow.solve.scan import Edges
from hideflow.solve.softmin import softmin
from hideflow.solve.views import Views


@dataclass(frozen=True)
class Smoothing:
    """Softmin temperature, the weight of the barrier on β, and each I(S; Y | block)'s limit."""

    temperature: float
    barrier: float
    limits: Floats

    @classmethod
    def towards(
        cls, problem: Problem, share: float, temperature: float, barrier: float
    ) -> "Smoothing":
        limits = (share * problem.entropies - problem.floors) * NATS_PER_BIT
        return cls(temperature, barrier / len(limits), limits)


@dataclass(frozen=True)
class Point:
    """The variables (v, β, μ) as one vector, and what follows for each row of the views."""

    variables: Floats
    beta: Floats
    prices: Floats  # for each target
    u: Floats
    beliefs: Floats  # P(s | block) exp(u), which at the optimum is the mapping's P(s|y)
    surprises: Floats  # each secret's divergence of the belief from the prior


@dataclass(frozen=True)
class Response:
    """The softmin mapping at a point."""

    chances: Floats
    received: Floats  # P(y, s) for every secret's values, then P(y), for each row
    reached: Floats  # the left sides of the linear constraints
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
        self._beta_of = (len(sizes) * np.arange(problem.observers)[:, None] + self.owner).ravel()
        self.by_secret = np.eye(len(sizes))[self.owner]
        self._firsts = np.cumsum(sizes) - sizes
        # The most that a unit change of v can move one input's cost against another's.
        spread = np.maximum.reduceat(np.ptp(conditionals, axis=0), self._firsts)
        self.spread = np.maximum(spread, 1e-6)[self.owner]

        self._mass = problem.p_x[:, None] * self.features
        self.views, self.distance = Views.of(problem, self._mass)
        self.linear = Linear(problem, self.views.outputs)

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        """Views of the parts v, β and μ."""
        priors = self.views.priors
        first, second = priors.size, priors.size + len(self.problem.entropies)
        return vector[:first].reshape(priors.shape), vector[first:second], vector[second:]

    def per_secret(self, values: Floats) -> Floats:
        """Each secret's sum over its values, repeated for each of them."""
        return values @ self.by_secret @ self.by_secret.T

    def per_value(self, beta: Floats) -> Floats:
        """For each row and value, the entry of its observer and secret."""
        return self.views.by_row(beta[self._beta_of])

    def summed(self, values: Floats) -> Floats:
        """For each observer and secret, the sum over its rows and values."""
        by_value = self.views.totals(np.ones(len(values)), values)
        return np.asarray(np.bincount(self._beta_of, by_value), float)

    def start(self) -> Point:
        """A point whose beliefs lie between the prior and what the unchanged data tells."""
        count, outputs = len(self.problem.entropies), self.views.outputs
        beta = 2 * self.problem.distance.unit / count
        received = (self.problem.nearest.T @ self._mass)[outputs]
        expected = received[:, -1:] * self.views.priors[: len(outputs)]
        lift = np.divide(received[:, :-1], expected, np.ones_like(expected), where=expected > 0)
        v = np.zeros_like(self.views.priors)
        v[: len(outputs)] = beta * np.log(np.minimum((1 + lift) / 2, 20)) / 2
        return self.at(np.concatenate([v.ravel(), [beta] * count, 0 * self.linear.limits]))

    def at(self, variables: Floats) -> Point:
        v, beta, mu = self.split(variables)
        np.clip(mu, self.linear.lowest, self.linear.highest, out=mu)
        scaled = v / self.per_value(beta)
        logits = scaled + self.views.log_priors
        peak = np.maximum.reduceat(logits, self._firsts, axis=1)
        weights = np.exp(logits - peak[:, self.owner])
        totals = weights @ self.by_secret
        log_totals = np.log(totals) + peak
        u = scaled - log_totals[:, self.owner]
        beliefs = weights / totals[:, self.owner]
        prices = self.prices(v, -self.weighed(log_totals, beta), mu)
        return Point(variables, beta, prices, u, beliefs, (beliefs * u) @ self.by_secret)

    def weighed(self, by_secret: Floats, beta: Floats) -> Floats:
        """Each row's sum over the secrets, weighted by its own observer's part of `beta`."""
        if self.views.paired is None:
            return by_secret @ beta
        parts = zip(self.views.spans, beta.reshape(self.problem.observers, -1), strict=True)
        return np.concatenate([by_secret[span] @ weights for span, weights in parts])

    def prices(self, v: Floats, offsets: Floats, mu: Floats) -> Floats:
        by_row = np.column_stack([v, offsets])
        self.linear.charge(by_row, mu)
        return self.views.to_targets(by_row)

    def respond(self, point: Point, edges: Edges, smoothing: Smoothing) -> Response:
        chances, by_target, soft, hard, distortion = softmin(
            edges.starts,
            edges.outputs,
            edges.distances,
            self.problem.p_x,
            self.features,
            point.prices,
            smoothing.temperature,
        )
        received, mu = self.views.to_rows(by_target), self.split(point.variables)[2]
        wanted, reached = float(mu @ self.linear.limits), self.linear.reached(received)
        penalty = point.beta @ smoothing.limits - smoothing.barrier * np.log(point.beta).sum()
        return Response(
            chances,
            received,
            reached,
            distortion,
            objective=soft - wanted - penalty,
            bound=hard - wanted - self.linear.allowance(mu, reached) - edges.slack,
            smoothing_gap=distortion + float(np.vdot(point.prices, by_target)) - hard,
        )

    def gradient(self, point: Point, response: Response, smoothing: Smoothing) -> Floats:
        joint, p_y = response.received[:, :-1], response.received[:, -1]
        surprise = self.views.totals(p_y, point.surprises)
        return np.concatenate(
            [
                (joint - p_y[:, None] * point.beliefs).ravel(),
                surprise - smoothing.limits + smoothing.barrier / point.beta,
                response.reached - self.linear.limits,
            ]
        )

    def leakages(self, response: Response) -> Floats:
        """Each I(S; Y | block) and I(S; Y | K, block)."""
        joint, p_y = response.received[:, :-1], response.received[:, -1:]
        ratio = np.divide(joint, p_y * self.views.priors, np.ones_like(joint), where=joint > 1e-200)
        return self.summed(joint * np.log(ratio))

    def mapping(self, edges: Edges, response: Response) -> SparseMatrix:
        paired, outputs = self.views.paired, self.views.outputs
        ends = outputs[edges.outputs if paired is None else paired[edges.outputs]]
        over_outputs = replace(edges, outputs=ends.astype(np.int32))
        return over_outputs.mapping(response.chances, len(self.problem.distance.outputs))

    def narrowed(self, edges: Edges) -> tuple["Dual", Edges, Ints]:
        """The dual over the pairs (k, y) that the edges reach, and where its variables lie here."""
        reached = np.bincount(edges.outputs, minlength=len(self.distance.outputs)) > 0
        narrow = copy(self)
        narrow.views, rows = self.views.narrowed(np.flatnonzero(reached))
        size = self.views.priors.size
        rest = size + np.arange(len(self.problem.entropies) + len(self.linear.limits))
        places = np.append(np.arange(size).reshape(self.views.priors.shape)[rows], rest)
        renumbered = (np.cumsum(reached, dtype=np.int32) - 1)[edges.outputs]
        return narrow, replace(edges, outputs=renumbered), places
