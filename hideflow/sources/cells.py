"""Cells without what is an accident of saving: outer spaces, Unicode form and missing markers."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.sources.database import may_repeat
from hideflow.sources.labels import BATCH_ROWS, Column, decode, encode, is_plain, is_text, relabel
from hideflow.sources.values import as_text

_LOOKALIKES = {
    r"[\s\p{Z}\x{200b}\x{feff}]": "",
    r"[\x{2018}\x{2019}]": "'",
    r"[\x{2010}-\x{2015}\x{2212}]": "-",
}


def tidy(column: Column, missing: list[str]) -> Column:
    """It stays encoded if it came so."""
    if not is_plain(column):
        return column
    encoded = encode(column)
    values = encoded.dictionary
    if is_text(values):
        values = normalize(values)
        gone = pc.equal(pc.binary_length(values), 0)
        if missing:
            gone = pc.or_(gone, pc.is_in(values, normalize(pa.array(missing))))
    else:
        values = without_markers(values, missing)
        gone = values.is_null(nan_is_null=True)
    if gone.true_count:
        values = pc.if_else(gone, None, values)
    if values.equals(encoded.dictionary):
        return column
    tidied = relabel(encoded, values)
    return tidied if pa.types.is_dictionary(column.type) else pa.chunked_array([decode(tidied)])


def normalize(text: pa.Array) -> pa.Array:
    if _within(text, "!", "\x7f"):
        return text
    text = pc.utf8_trim_whitespace(text)
    if pc.any(pc.match_substring(text, "\r")).as_py():
        text = pc.replace_substring_regex(text, "\r\n?", "\n")
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    return pc.utf8_normalize(pc.replace_substring(text, "\xa0", " "), "NFC")


def _within(text: pa.Array, least: str, most: str) -> bool:
    """Whether the array's whole buffer lies in this range, which is far quicker to see."""
    if not (pa.types.is_string(text.type) and (data := text.buffers()[2])):
        return False
    codes = np.frombuffer(data, np.uint8)
    return bool(ord(least) <= codes.min() and codes.max() <= ord(most))


def as_cells(labels: Sequence[str]) -> list[str]:
    """Labels from a policy or a hierarchy, in the form of the cells that they must match."""
    return list(normalize(pa.array(labels, pa.string())).to_pylist())


def without_markers(values: pa.Array, missing: list[str]) -> pa.Array:
    """For numbers and dates in their one spelling, in which -999.0 is -999."""
    if not missing:
        return values
    markers = pa.array([re.sub(r"^(-?\d+)\.0$", r"\1", marker) for marker in missing])
    return pc.if_else(pc.is_in(as_text(values), markers), None, values)


def count_near_twins(labels: pa.Array) -> int:
    """How many distinct labels differ from another only in case, spacing or how they were typed."""
    starts = range(0, len(labels), BATCH_ROWS)
    folded = pa.chunked_array([_folded(labels[at : at + BATCH_ROWS]) for at in starts], labels.type)
    if folded.equals(pa.chunked_array([labels])):
        return 0
    counts = _folded(labels.filter(may_repeat(folded)).unique()).value_counts().field("counts")
    return int(pc.sum(counts.filter(pc.greater(counts, 1)), min_count=0).as_py())


def _folded(labels: pa.Array) -> pa.Array:
    if _within(labels, "/", "@"):  # digits
        return labels
    if pc.all(pc.ascii_is_printable(labels)).as_py():
        folded = pc.ascii_lower(labels)
    else:
        folded = pc.utf8_lower(pc.utf8_normalize(labels, "NFKC"))
        for pattern, plain in _LOOKALIKES.items():
            folded = pc.replace_substring_regex(folded, pattern, plain)
    if not _within(folded, "!", "\xff"):
        folded = pc.replace_substring(folded, " ", "")
    return pc.ascii_rtrim(folded, ".")
