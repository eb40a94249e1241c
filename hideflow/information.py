"""Entropy and mutual information, in bits."""

import math

from scipy.special import entr

from hideflow.arrays import Floats

NATS_PER_BIT = math.log(2)


def entropy(p: Floats) -> float:
    """H = -Σ p log2 p."""
    return float(entr(p).sum()) / NATS_PER_BIT


def mutual_information(joint: Floats) -> float:
    """I(A;B) = H(A) + H(B) - H(A,B), for joint[a, b]."""
    return max(0.0, entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint))
