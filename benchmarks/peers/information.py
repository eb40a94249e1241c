"""dit's algorithms. Each reads its arrays from an npz file."""

import numpy as np
from dit.divergences.maximum_correlation import maximum_correlation_pmf
from dit.rate_distortion.blahut_arimoto import blahut_arimoto
from dit.rate_distortion.bottleneck_algorithms import agglomerative_ib
from scipy.optimize import brentq


def rate(timed, file, distortion):
    """Blahut and Arimoto's iteration from one start, with a search for the slope that fits."""
    with np.load(file) as arrays:
        p_x, distance = arrays["p_xs"].sum(axis=1), arrays["distance"]

    def least():
        found = []

        def excess(log_slope):
            point = blahut_arimoto(p_x, np.exp(log_slope), lambda *_: distance, restarts=1)[0]
            found.append(point)
            return point.distortion - distortion

        brentq(excess, 0, 5, xtol=1e-4)
        return min(found, key=lambda point: abs(point.distortion - distortion)).rate

    return {"optimum": timed(least, repeat=3)}


def merging(timed, file, groups):
    with np.load(file) as arrays:
        timed(agglomerative_ib, arrays["p_xs"], n_clusters=groups)


def correlation(timed, file):
    with np.load(file) as arrays:
        return {"ρ": timed(maximum_correlation_pmf, arrays["p_xs"], repeat=3)}
