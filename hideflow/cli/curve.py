"""`hideflow curve`. It reads the source, and touches neither Prefect nor the workspace."""

import secrets
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from hideflow.cli.closing import wrapped
from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.curve import Curve, Point, Series
from hideflow.errors import InputError
from hideflow.mechanisms.regime import choose_regime
from hideflow.mechanisms.registry import mechanism_for
from hideflow.policy.file import Policy, load_policy
from hideflow.policy.roles import Wanted
from hideflow.progress import progress
from hideflow.report.plot import write_plot
from hideflow.sources import snapshot
from hideflow.sources.reference import with_reference
from hideflow.table.job import Job

GLOSSES = {"PRAM": ": the usual alternative, which redraws cells at random"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policy", type=Path, help="a TOML policy file")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="an SVG file (default: ./NAME-curve.svg)"
    )


def main(options: Namespace) -> int:
    policy = load_policy(options.policy)
    plot = options.plot or Path(f"{policy.name}-curve.svg")
    with showing_progress():
        curve = trace(policy)
    own = _at_budget(curve, policy)
    write_plot(curve, plot, own and own.model_copy(update={"label": "this policy's budget"}))
    lines = [*_described(curve, own), "", f"The plot is in {plot}. Nothing was published."]
    emit(options, {"status": "done", "plot": str(plot.absolute())} | curve.model_dump(), lines)
    return 0


def trace(policy: Policy) -> Curve:
    """For a first release of the source's rows."""
    policy = with_reference(policy)
    wanted = Wanted.of(policy, typed=policy.format == "parquet")
    loaded = snapshot.load(policy.source, policy.read, wanted)
    for note in loaded.notes:
        progress.info(note)
    mechanism = mechanism_for(policy, choose_regime(policy, loaded.table))
    progress.debug("estimating")
    estimate = mechanism.estimate(loaded.table, policy)
    job = Job.first(loaded.table, policy, secrets.token_bytes())
    curve = mechanism.curve(job, estimate, quick=False)
    if curve is None:
        raise InputError(
            f'With these settings, mechanism = "{policy.mechanism}" has no curve. To see what '
            "one setting costs, use `hideflow run --draft`."
        )
    return curve


def _at_budget(curve: Curve, policy: Policy) -> Point | None:
    stated = getattr(policy.budget, curve.budget, None)
    points = curve.series[0].points
    return next((p for p in points if stated is not None and p.budget == stated), None)


def _described(curve: Curve, own: Point | None) -> Iterator[str]:
    first, *others = curve.series
    yield f"Exposure: {curve.exposure[:1].lower()}{curve.exposure[1:]}."
    yield "Distortion: the average size of the change to a cell, where 0 is none."
    if any(point.bound is not None for point in first.points):
        yield "Least possible: the distortion that no mapping with that exposure can go below."
    for series in (first, *others):
        if others and series is others[0]:
            yield from ("", "Choose from the table above. The rest is for comparison.")
        yield from ("", f"{series.name} ({series.basis}){GLOSSES.get(series.name, '')}")
        yield from _aligned(_rows(series, curve.budget, own))
    yield from ("", *map(wrapped, curve.notes)) if curve.notes else ()


def _rows(series: Series, key: str, own: Point | None) -> list[list[str]]:
    def cells(point: Point) -> list[str]:
        return [
            "" if point.budget is None else f"{point.budget:g}",
            f"{point.distortion:.4f}",
            "" if point.bound is None else f"{point.bound:.4f}",
            f"{point.exposure:.3f}",
            "this policy" if point is own else point.label,
        ]

    rows = [cells(point) for point in series.points]
    header = [f"{key} =", "distortion", "least possible", "exposure", ""]
    used = [place for place in range(len(header)) if any(row[place] for row in rows)]
    return [[row[place] for place in used] for row in (header, *rows)]


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "".join(f"  {cell:<{w}}" for cell, w in zip(row, widths, strict=True)).rstrip()
