"""The trade-off curve as SVG, for the report and as a file of its own."""

import math
import textwrap
from pathlib import Path

from markupsafe import Markup

from hideflow.curve import Curve, Point
from hideflow.errors import InputError
from hideflow.report.markup import render, ticks

FILE_WIDTH = 720
FILE_LETTERS = 90
PHONE_LETTERS = 46  # SVG does not wrap text


def write_plot(curve: Curve, path: Path, mark: Point | None = None) -> None:
    """`mark` is drawn as a diamond, with its label in the legend."""
    if path.suffix.lower() != ".svg":
        raise InputError(f"A plot is an SVG file, so end its name in .svg, unlike {path.name}.")
    try:
        path.write_text(_draw(curve, mark, str(FILE_WIDTH), FILE_LETTERS), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Choose another.") from None


def inline_plot(curve: Curve, mark: Point | None) -> Markup:
    """As wide as its place in a page, with text that keeps its size."""
    return Markup(_draw(curve, mark, "100%", PHONE_LETTERS))


def _draw(curve: Curve, mark: Point | None, width: str, letters: int) -> str:
    def drawable(points: list[Point]) -> list[Point]:
        finite = [point for point in points if math.isfinite(point.distortion + point.exposure)]
        return sorted(finite, key=lambda point: (point.distortion, -point.exposure))

    lines = [drawable(series.points) for series in curve.series]
    marks = drawable([mark] if mark else [])
    points = [point for line in (*lines, marks) for point in line]
    names = [f"{series.name} ({series.basis})" for series in curve.series]
    return render(
        "curve.svg",
        width=width,
        heading=textwrap.wrap(curve.exposure[:1].upper() + curve.exposure[1:], letters),
        in_percent=curve.figure == "leakage",
        across=ticks(max((point.distortion for point in points), default=0)),
        up=ticks(max((point.exposure for point in points), default=0)),
        lines=lines,
        marks=marks,
        legend=[textwrap.wrap(name, letters - 4) for name in (*names, *(m.label for m in marks))],
    )
