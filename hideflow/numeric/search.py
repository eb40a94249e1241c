"""Finding the least noise that is enough, in few tries, since each try is an attack."""

from collections.abc import Callable

import numpy as np


def least(
    slack: Callable[[float], float], start: float, step: float, close: float, tries: int
) -> float | None:
    """About the least x from `start` to 1 at which the rising `slack` is not negative.

    The answer was tried, and was enough. It is final once its slack is under `close`.
    """
    short, lack = start, slack(start)
    if lack >= 0:
        return start
    while True:
        if short >= 1:
            return None
        enough = min(short + step, 1)
        spare, tries = slack(enough), tries - 1
        if spare >= 0:
            break
        needed = (close / 2 - spare) / max(spare - lack, 1e-9)
        short, lack, step = enough, spare, step * float(np.clip(needed, 0.25, 3))
        if tries < 0:
            step = max(step, 0.1)
    for _ in range(tries):
        if spare <= close:
            break
        part = np.clip((close / 2 - lack) / (spare - lack), 0.15, 0.85)
        middle = float(short + part * (enough - short))
        if (found := slack(middle)) >= 0:
            enough, spare = middle, found
        else:
            short, lack = middle, found
    return enough
