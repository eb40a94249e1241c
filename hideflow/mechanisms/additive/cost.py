"""What noise cost, measured on the released cells."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence import inspection
from hideflow.attacks.results import Cost
from hideflow.guarantee import Exhibit
from hideflow.mechanisms.additive.columns import Numbers
from hideflow.numeric.moments import Units
from hideflow.table.job import Job


def measure_cost(job: Job, numbers: Numbers, shown: pa.Table, located: Ints) -> Cost:
    """A number's distance is its squared change in standard units, or 1 if it came or went."""
    table, released = job.table, numbers.read(shown)
    cost = inspection.measure_cost(table, located)
    codes, original = located[:, len(table.keep) :], table.distance.inputs[table.symbols]
    changed = codes != original
    apart = np.where(codes.T < 0, 1, table.distance.by_column(original, codes))
    for place, column in enumerate(table.public):
        if column.name in numbers.names:
            j = numbers.names.index(column.name)
            squares = _squares(numbers.values[:, j], released[:, j], numbers.units.spread[j])
            apart[place] = np.where(np.isnan(squares), changed[:, place], squares)
            changed[:, place] = apart[place] > 0
            exact = {"changed": changed[:, place].mean(), "bins": None, "binning_error": None}
            cost.columns[place] = cost.columns[place].model_copy(update=exact)
    return Cost(
        distortion=table.distance.weights @ apart.mean(axis=1),
        cells_changed=changed.mean(),
        rows_changed=changed.any(axis=1).mean(),
        columns=cost.columns,
    )


def column_exhibit(numbers: Numbers, shown: pa.Table, errors: dict[str, float]) -> Exhibit:
    before, after = (numbers.units.standard(each) for each in (numbers.values, numbers.read(shown)))
    units, changes = Units.of(after), np.ma.masked_invalid(after - before) ** 2
    names = [numbers.names[j] for j in numbers.varying]
    typical, left = np.sqrt(changes.mean(axis=0).filled(0)), [errors.get(n, 1) for n in names]
    figures = zip(names, typical, left, units.centre, units.spread, strict=True)
    return Exhibit(
        title="Noise in each column",
        basis="measured",
        text=["Figures are in standard deviations of the original column."],
        header=["Column", "Typical change", "Attacker's error", "Shift in mean", "Spread"],
        rows=[[name, *(f"{figure:.3f}" for figure in row)] for name, *row in figures],
    )


def _squares(original: Floats, released: Floats, spread: float) -> Floats:
    return ((released - original) / (spread or 1)) ** 2
