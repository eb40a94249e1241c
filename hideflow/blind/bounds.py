"""What a limit on ρ(X;Y) proves about every secret S from which Y is drawn through X alone.

I(S;Y) ≤ ρ² I(S;X) is not among these: it is false. It holds with OPT4's η in place of ρ².
"""

import math

from hideflow.arrays import Floats


def information_limit(correlation: float, values: int) -> float:
    """I(S;Y) ≤ log2(1 + ρ² (|S| − 1)) bits, because χ²(S;Y) ≤ ρ² χ²(S;X) ≤ ρ² (|S| − 1)."""
    return math.log2(1 + correlation**2 * (values - 1))


def guessing_limit(correlation: float, p_s: Floats) -> float:
    """The most by which Y raises the chance of guessing S: ρ sqrt(1 − Σ P(s)²)."""
    return correlation * math.sqrt(max(1 - float(p_s @ p_s), 0))
