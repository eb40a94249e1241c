"""Limited-memory BFGS.

SciPy's works in double precision only, and its own part of a step costs more than these objectives.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hideflow.compiled import kernel

Vector: TypeAlias = NDArray[Any]
MEMORY = 6
BACKTRACKS, SHORTER = 10, 0.3
ROUNDING = 8.0  # in units of the last place


def descend(
    objective: Callable[[Vector], tuple[float, Vector]],
    point: Vector,
    steps: int,
    scale: float,
    flat: float,
) -> tuple[Vector, float, float]:
    """The last point, the last `scale`, and the part of the gradient that is left.

    `scale` is a step's length for each unit of the gradient. It stops at a gradient of `flat`.
    """
    moves, bends = np.zeros((2, MEMORY, len(point)), point.dtype)
    noise, count = ROUNDING * float(np.finfo(point.dtype).eps), 0
    value, gradient = objective(point)
    first = left = _dot(gradient, gradient) ** 0.5
    scale = min(scale, 1 / (first + flat))
    for _ in range(steps):
        if left < flat:
            break
        move, slope = _direction(gradient, moves, bends, count, scale)
        for _ in range(BACKTRACKS):
            trial = point - move
            lower, turned = objective(trial)
            # Where rounding hides the fall in value, the slope still shows it.
            if lower <= value - 1e-4 * slope or (
                lower <= value + noise and abs(move @ turned) < 0.9 * slope
            ):
                break
            move, slope = SHORTER * move, SHORTER * slope
        else:
            if count:
                break
            scale *= SHORTER**BACKTRACKS
            continue
        count, scale = _remember(move, gradient, turned, moves, bends, count, scale)
        point, value, gradient = trial, lower, turned
        left = _dot(gradient, gradient) ** 0.5
    return point, scale, 0.0 if left < 100 * flat else left / first


@kernel
def _dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _add(total: Vector, factor: float, term: Vector) -> None:
    for i in range(len(total)):
        total[i] += factor * term[i]


@kernel
def _direction(
    gradient: Vector, moves: Vector, bends: Vector, count: int, scale: float
) -> tuple[Vector, float]:
    """Nocedal's two loops, for pairs whose product is 1."""
    rest, move, parts = gradient.copy(), np.zeros_like(gradient), np.empty(MEMORY)
    oldest = max(count - MEMORY, 0)
    for pair in range(count - 1, oldest - 1, -1):
        k = pair % MEMORY
        parts[k] = _dot(moves[k], rest)
        _add(rest, -parts[k], bends[k])
    _add(move, scale, rest)
    for pair in range(oldest, count):
        k = pair % MEMORY
        _add(move, parts[k] - _dot(bends[k], move), moves[k])
    return move, _dot(move, gradient)


@kernel
def _remember(
    move: Vector,
    before: Vector,
    after: Vector,
    moves: Vector,
    bends: Vector,
    count: int,
    scale: float,
) -> tuple[int, float]:
    bend = before.copy()
    _add(bend, -1.0, after)
    product, square = _dot(move, bend), _dot(bend, bend)
    if product < 1e-30 or square < 1e-30:
        return count, scale
    k, root = count % MEMORY, 1 / np.sqrt(product)
    for i in range(len(move)):
        moves[k, i], bends[k, i] = root * move[i], root * bend[i]
    return count + 1, product / square
