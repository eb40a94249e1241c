"""Many points of the trade-off from one warm dual, each to a looser gap than a release gets.

Ask for the lowest share first. Going up from there takes about three rounds a point, while going
down leaves the prices behind.
"""

import numpy as np

from hideflow.arrays import SparseMatrix
from hideflow.compiled import one_blas_thread
from hideflow.solve.anneal import COOLING, FIRST_TEMPERATURE, assess
from hideflow.solve.certificate import Certificate, certify
from hideflow.solve.dual import Dual, Smoothing
from hideflow.solve.mending import mend
from hideflow.solve.newton import Newton
from hideflow.solve.problem import Problem
from hideflow.solve.scan import Scanner
from hideflow.solve.solution import Goal, Solution

WINDOW, WIDEST = 9.0, 40.0  # in temperatures
MAX_ROUNDS = 40
STUCK = 8.0  # times the smoothing's part of the gap; Newton is then faster in the warm
WARMEST = 0.06  # of a column's change
BARRIER = 0.003  # of the temperature
SMALL_DISTORTION = 0.15  # of a column's change; below it the gap is absolute


class Frontier:
    def __init__(self, problem: Problem, tolerance: float) -> None:
        """`tolerance` is the certified gap to reach, as a part of the distortion."""
        self._problem, self._tolerance, self._dual = problem, tolerance, Dual(problem)
        self._scanner, self._newton = Scanner(self._dual.distance), Newton(self._dual)
        self._point, self._proofs = self._dual.start(), list[Certificate]()
        self._temperature = 1.25 * FIRST_TEMPERATURE * problem.distance.unit

    def near(self, share: float) -> Solution:
        """A mapping that leaks about this share, with its own figures and a certified bound."""
        problem, dual, goal = self._problem, self._dual, Goal(share=share)
        window, promised, blur = WINDOW, -np.inf, 0.0
        with one_blas_thread():
            for rounds in range(MAX_ROUNDS):
                temperature = self._temperature
                smoothing = Smoothing.towards(problem, share, temperature, BARRIER * temperature)
                start = self._point
                edges = self._scanner.cheapest(dual.features, start.prices, window * temperature)
                bound = dual.respond(start, edges, smoothing).bound
                self._proofs.append(Certificate(problem, start.beta, bound))
                # If the last steps profited from pairs that they could not see, look further.
                misled = promised - bound - edges.slack > blur
                window = float(np.clip(window * (1.4 if misled else 0.9), WINDOW, WIDEST))
                self._point, response = self._newton.ascend(start, edges, smoothing, 1)
                promised = response.bound

                standing = assess(dual, goal, self._point, response, 1)
                proof = max(self._proofs, key=lambda p: p.least_distortion(standing.share))
                gap = standing.gap + standing.proof.least_distortion(standing.share)
                gap -= proof.least_distortion(standing.share)
                scale = max(response.distortion, SMALL_DISTORTION * problem.distance.unit)
                allowed, blur = self._tolerance * scale, response.smoothing_gap
                if blur > 0.6 * allowed and gap < 3 * blur:
                    self._temperature *= max(COOLING, (0.5 * allowed / blur) ** 0.5)
                elif rounds and gap > max(STUCK * blur, 3 * allowed):
                    warmest = max(WARMEST * problem.distance.unit, temperature)
                    self._temperature = min(temperature / COOLING, warmest)
                if gap <= allowed and abs(standing.excess) <= allowed:
                    found = self._mended(dual.mapping(edges, response), proof)
                    if not problem.caps or found.distortion - found.distortion_bound <= allowed:
                        return found
        return self._mended(dual.mapping(edges, response), proof)

    def _mended(self, mapping: SparseMatrix, proof: Certificate) -> Solution:
        mended = mend(self._problem, mapping) if self._problem.caps else None
        return certify(self._problem, mapping if mended is None else mended, proof)
