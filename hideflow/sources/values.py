"""A column's cells as text or as numbers, the same whether they arrived typed or as text."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hideflow.errors import InputError

NUMBER = r"^(?P<value>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)$"
# Midnight is how pandas stores a date. Any other time would be information that no audit sees.
_DATE = r"^(?P<value>\d{4}-\d\d-\d\d)(?:[ T]00:00(?::00(?:\.0+)?)?(?:Z|[+-]\d\d:?\d\d)?)?$"
_SPELLING = {
    "number": "a finite number such as -1234.5, with no unit",
    "date": "a date such as 2024-01-31, with no time of day",
}


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The one text form by which cells are compared. Missing stays null."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    text = column.cast(pa.string())
    # A value reads the same however it is stored.
    if pa.types.is_timestamp(column.type):
        text = pc.replace_substring_regex(text, r" 00:00:00(\.0+)?$|\.0+$", "")
    elif pa.types.is_decimal(column.type):
        text = pc.replace_substring_regex(text, r"^0E-\d+$", "0")
        text = pc.replace_substring_regex(text, r"(?:(\.\d*[1-9])|\.)0*$", r"\1")
    elif pa.types.is_floating(column.type):
        text = _without_exponents(column.cast(pa.float64()), text)
    return text


def _without_exponents(numbers: pa.Array, text: pa.Array) -> pa.Array:
    """Arrow would write an id of eleven digits with an exponent, and zero with a sign."""
    size = pc.abs(numbers)
    large = pc.and_(pc.greater_equal(size, 1e10), pc.less(size, 2.0**63))
    odd = pc.or_(large, pc.equal(text, "-0")).fill_null(False)
    spelt = [str(int(n) if n.is_integer() else n) for n in numbers.filter(odd).to_pylist()]
    return pc.replace_with_mask(text, odd, pa.array(spelt)) if spelt else text


def as_type(text: pa.Array | pa.ChunkedArray, kind: pa.DataType, name: str) -> pa.Array:
    """Cells that were released before, back in their column's type."""
    try:
        return as_text(text).cast(kind)
    except pa.ArrowException:
        pass  # raising here would keep Arrow's message, which quotes the cell
    raise InputError(
        f"Column {name!r} is now of type {kind}, which cannot hold the values that it was "
        "released with. Restore its type in the source."
    )


def as_numbers(
    column: pa.Array | pa.ChunkedArray, name: str, kind: Literal["number", "date"]
) -> NDArray[np.float64]:
    """Floats with NaN for missing; a date is its count of days since 1970-01-01."""
    numbers, unreadable = try_numbers(column, kind)
    bad = np.flatnonzero(unreadable)
    if bad.size:
        raise InputError(
            f"Column {name!r}, row {bad[0] + 1} is not a {kind} ({bad.size} in all). "
            + type_advice(kind)
        )
    return numbers


def type_advice(kind: Literal["number", "date"]) -> str:
    return f"Write {_SPELLING[kind]}. If it means missing, clear it or use [read] missing."


def try_numbers(
    column: pa.Array | pa.ChunkedArray, kind: Literal["number", "date"]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The numbers, and which cells are neither missing nor of this kind."""
    text = as_text(column)
    parsed = _plain_numbers(text) if kind == "number" else None
    if parsed is None:
        form = _DATE if kind == "date" else NUMBER
        value = pc.struct_field(pc.extract_regex(pc.utf8_trim_whitespace(text), form), "value")
        parsed = (iso_days(value) if kind == "date" else value).cast(pa.float64())
    numbers = np.array(parsed.to_numpy(zero_copy_only=False), dtype=np.float64)
    return numbers, ~np.isfinite(numbers) & text.is_valid().to_numpy(zero_copy_only=False)


def _plain_numbers(text: pa.Array) -> pa.Array | None:
    """Ten times as fast as the pattern, where every cell is a finite number."""
    with suppress(pa.ArrowInvalid):
        numbers = text.cast(pa.float64())
        return None if pc.is_finite(numbers).false_count else numbers
    return None


def iso_days(text: pa.Array) -> pa.Array:
    dates = pc.strptime(text, format="%Y-%m-%d", unit="s", error_is_null=True).cast(pa.date32())
    # strptime rolls 30 February over into March.
    return pc.if_else(pc.equal(as_text(dates), text), dates.cast(pa.int32()), None)
