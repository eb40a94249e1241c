"""A column's cells as text or as numbers, the same whether they arrived typed or as text."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hideflow.errors import InputError
from hideflow.sources.coded import cells_from, values_of
from hideflow.sources.labels import is_encoded, whole

NUMBER = r"^(?P<value>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)$"
# Midnight is how pandas stores a date. Any other time would be information that no audit sees.
_DATE = r"^(?P<value>\d{4}-\d\d-\d\d)(?:[ T]00:00(?::00(?:\.0+)?)?(?:Z|[+-]\d\d:?\d\d)?)?$"
_SPELLING = {
    "number": "a finite number such as -1234.5, with no unit",
    "date": "a date such as 2024-01-31, with no time of day",
}


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The one text form by which cells are compared. Missing stays null."""
    column = whole(column)
    if is_encoded(column):
        return as_text(column.dictionary).take(column.indices)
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


def encoded_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """As `as_text`, but an encoded column stays so."""
    if not is_encoded(column):
        return as_text(column)
    values, indices = values_of(column)
    return cells_from(as_text(values), indices)


def text_codes(column: pa.Array | pa.ChunkedArray) -> NDArray[np.int32]:
    """Cells have the same number where they have the same text. Some numbers may have no row."""
    values, indices = values_of(column)
    return np.asarray(as_text(values).dictionary_encode(null_encoding="encode").indices)[indices]


def differing(
    first: pa.Array | pa.ChunkedArray, second: pa.Array | pa.ChunkedArray
) -> NDArray[np.bool_]:
    """The rows whose two cells have different text."""
    if is_encoded(first) or is_encoded(second):
        (ours, own), (theirs, other) = values_of(first), values_of(second)
        codes = text_codes(pa.concat_arrays([as_text(ours), as_text(theirs)]))
        return np.asarray(codes[own] != codes[len(ours) :][other])
    first, second = as_text(first), as_text(second)
    return np.asarray(
        pc.not_equal(first, second).fill_null(pc.xor(first.is_null(), second.is_null()))
    )


def _without_exponents(numbers: pa.Array, text: pa.Array) -> pa.Array:
    """Arrow would write an id of eleven digits with an exponent, and zero with a sign."""
    size = pc.abs(numbers)
    large = pc.and_(pc.greater_equal(size, 1e10), pc.less(size, 2.0**63))
    odd = pc.or_(large, pc.equal(text, "-0")).fill_null(False)
    spelt = [str(int(n) if n.is_integer() else n) for n in numbers.filter(odd).to_pylist()]
    return pc.replace_with_mask(text, odd, pa.array(spelt)) if spelt else text


def as_type(text: pa.Array | pa.ChunkedArray, kind: pa.DataType, name: str) -> pa.Array:
    """Cells that were released before, back in their column's type."""
    if is_encoded(text):
        values, indices = values_of(text)
        used = np.bincount(indices, minlength=len(values)) > 0
        return cells_from(as_type(pc.if_else(used, values, None), kind, name), indices)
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
    values, indices = values_of(column)
    numbers, unreadable = parse_numbers(values, kind)
    return numbers[indices], unreadable[indices]


def parse_numbers(
    values: pa.Array, kind: Literal["number", "date"]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """As `try_numbers`, for values that seldom repeat."""
    text = as_text(values)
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
