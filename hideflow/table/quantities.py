"""Which untyped public columns the noise mechanism takes for numbers."""

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.policy.columns import ColumnRule
from hideflow.policy.protection import Protection
from hideflow.policy.roles import presumed_numbers
from hideflow.sources.numbers import canonical_numbers
from hideflow.sources.values import as_text, try_numbers, type_advice

ZERO_PADDED = r"^0\d+$"
QUANTITY = r"^[^\pL\d]*\d[^\pL]*\pL{0,3}$"  # such as $1,200, 12%, 3 kg or 31/01/2024
MOST_BANDS = 20  # so few, such as "20-29", may well be categories


def public_rule(protection: Protection, name: str, cells: pa.Array) -> ColumnRule:
    """Noise is for numbers, so it needs no type for them. A code such as 00123 is none."""
    rule = protection.rule(name)
    if not presumed_numbers(protection.model_copy(update={"public": [name]})):
        return rule
    unreadable, present = try_numbers(cells, "number")[1], len(cells) - cells.null_count
    padded = pc.any(pc.match_substring_regex(as_text(cells), ZERO_PADDED)).as_py()
    if padded and 2 * unreadable.sum() < present:
        _refuse_padded_quantities(name, as_text(cells).unique().drop_null())
        return rule
    if 2 * unreadable.sum() >= present:
        _refuse_written_quantities(name, as_text(cells).unique().drop_null())
        return rule
    if unreadable.any():  # as a category, it could leave with no noise at all
        raise InputError(
            f"Column {name!r} holds mostly numbers, but row {unreadable.argmax() + 1} is not one. "
            f'{type_advice("number")} If they are codes, set type = "category" in [columns.{name}].'
        )
    return rule.model_copy(update={"type": "number"})


def _refuse_padded_quantities(name: str, values: pa.Array) -> None:
    """Only a few values of one length are surely codes. Amounts can be zero-padded too."""
    if len(values) > MOST_BANDS or len(pc.utf8_length(values).unique()) > 1:
        raise InputError(
            f"Column {name!r} has leading zeros, so it may hold codes, which get no noise. "
            f'In [columns.{name}], set type = "number" or type = "category".'
        )


def _refuse_written_quantities(name: str, values: pa.Array) -> None:
    """As categories they would leave exact, beside a figure that speaks of all the numbers."""
    alike = values.filter(pc.match_substring_regex(values, QUANTITY))
    marked = values.filter(pc.match_substring(values, ","))
    spelt = any(canonical_numbers(marked, mark).null_count < len(marked) for mark in ".,")
    if 2 * len(alike) > len(values) and (spelt or len(alike) > MOST_BANDS):
        raise InputError(
            f"Column {name!r} looks like amounts or dates, but does not read as numbers, so it "
            f'would get no noise. In [columns.{name}], set type = "number" or "date", with plain '
            'cells and no marks for missing; or type = "category", if its values are codes.'
        )
