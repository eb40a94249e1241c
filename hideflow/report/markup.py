"""The templates, which escape all that they are given. Approval uses them, so no NumPy here."""

import math
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

LONGEST_LABEL = 60


def render(template: str, **content: object) -> str:
    return _templates().get_template(template).render(content)


def load_templates() -> None:
    for name in _templates().list_templates():
        _templates().get_template(name)


def percent(share: float, digits: int = 1) -> str:
    """Never 0% for some, nor 100% for not all."""
    if not math.isfinite(share):
        return "unknown"
    step = 10 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    if 1 - step / 2 <= share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{share:z.{digits}%}"


def clip(text: str) -> str:
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 1]}…"


def along(value: float, most: float = 1) -> str:
    """A place on an axis from 0 to `most`, as CSS and SVG write it."""
    share = value / most if most > 0 else 0
    return f"{min(max(share, 0), 1) if math.isfinite(share) else 0:.2%}"


def ticks(most: float) -> list[float]:
    """Up to six round numbers, from 0 to at least `most`."""
    most = most if 0 < most < math.inf else 1
    power = 10 ** math.floor(math.log10(most / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= most)
    return [round(step * n, 12) for n in range(math.ceil(most / step - 1e-9) + 1)]


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("hideflow.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each is compiled for one use
    )
    templates.filters |= {"percent": percent, "along": along, "ticks": ticks}
    templates.filters |= {"commas": "{:,}".format, "clip": clip}
    return templates
