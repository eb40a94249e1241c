"""Cells without what is an accident of saving: outer spaces, Unicode form and missing markers."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.sources.sheet import is_text
from hideflow.sources.values import as_text

_LOOKALIKES = {
    r"[\s\p{Z}\x{200b}\x{feff}]": "",
    r"[\x{2018}\x{2019}]": "'",
    r"[\x{2010}-\x{2015}\x{2212}]": "-",
}


def is_plain(column: pa.ChunkedArray) -> bool:
    unusable = (pa.types.is_nested, pa.types.is_binary, pa.types.is_interval)
    return not any(is_kind(column.type) for is_kind in unusable)


def tidy(column: pa.ChunkedArray, missing: list[str]) -> pa.ChunkedArray:
    """Only the distinct cells are worked on, and most columns need no change."""
    if not is_text(column):
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        return without_markers(column, missing) if is_plain(column) else column
    distinct = column.unique()
    text = normalize(distinct)
    markers = normalize(pa.array(["", *missing]))
    text = pc.if_else(pc.is_in(text, markers), None, text)
    return column if text.equals(distinct) else text.take(pc.index_in(column, distinct))


def normalize(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    if pc.any(pc.match_substring(text, "\r")).as_py():
        text = pc.replace_substring_regex(text, "\r\n?", "\n")
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    return pc.utf8_normalize(pc.replace_substring(text, "\xa0", " "), "NFC")


def as_cells(labels: Sequence[str]) -> list[str]:
    """Labels from a policy or a hierarchy, in the form of the cells that they must match."""
    return list(normalize(pa.array(labels, pa.string())).to_pylist())


def without_markers(values: pa.ChunkedArray, missing: list[str]) -> pa.ChunkedArray:
    """For numbers and dates in their one spelling, in which -999.0 is -999."""
    if not missing:
        return values
    markers = pa.array([re.sub(r"^(-?\d+)\.0$", r"\1", marker) for marker in missing])
    return pc.if_else(pc.is_in(as_text(values), markers), None, values)


def count_near_twins(labels: pa.Array) -> int:
    """How many distinct labels differ from another only in case, spacing or how they were typed."""
    folded = pc.utf8_lower(labels)
    if not pc.all(pc.ascii_is_printable(labels)).as_py():
        folded = pc.utf8_lower(pc.utf8_normalize(labels, "NFKC"))
        for pattern, plain in _LOOKALIKES.items():
            folded = pc.replace_substring_regex(folded, pattern, plain)
    folded = pc.utf8_rtrim(pc.replace_substring(folded, " ", ""), ".")
    if folded.equals(labels):
        return 0
    counts = folded.value_counts().field("counts").to_numpy()
    return int(counts[counts > 1].sum())
