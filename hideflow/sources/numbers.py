"""Numbers as people write them, turned into one spelling."""

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.sources.values import as_text

_SPACES = r" \x{a0}\x{202f}\x{2009}"
_APOSTROPHES = r"'\x{2019}"
_GROUPING = {".": f"[,{_SPACES}{_APOSTROPHES}]", ",": f"[.{_SPACES}{_APOSTROPHES}]"}
# Fifteen digits at most, which a float keeps, and in the range where it needs no exponent.
_CANONICAL = r"^(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d{0,8})\.\d{0,5}[1-9])$"
_PADDED = r"^(?:0|-?[1-9]\d{0,8})\.\d{0,5}0$"  # canonical but for its last zeros


def canonical_numbers(text: pa.Array, mark: str) -> pa.Array:
    """Each cell as `as_text` spells its value, or null if it is no number with this mark."""
    if not pc.ascii_is_decimal(text).false_count:  # whole numbers, which need no pattern
        pending = pc.and_(pc.starts_with(text, "0"), pc.not_equal(text, "0")).fill_null(False)
    else:
        form = _CANONICAL if mark == "." else r"^(?:0|-?[1-9]\d*)$"
        pending = pc.invert(pc.match_substring_regex(text, form).fill_null(True))
    if not pc.any(pending).as_py():
        return text
    return pc.replace_with_mask(text, pending, _respell(text.filter(pending), mark))


def _respell(text: pa.Array, mark: str) -> pa.Array:
    if mark == "." and pc.all(pc.match_substring_regex(text, _PADDED)).as_py():
        return pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")
    grouping, point = _GROUPING[mark], f"[{mark}]"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+{lakhs})"
    form = rf"^[+\-\x{{2212}}]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?$"
    plain = pc.if_else(pc.match_substring_regex(text, form), text, None)
    if plain.null_count == len(plain):
        return plain
    plain = pc.replace_substring(pc.replace_substring_regex(plain, grouping, ""), "\u2212", "-")
    plain = pc.replace_substring(plain, mark, ".")
    numbers = plain.cast(pa.float64())
    spelt = as_text(pc.if_else(pc.is_finite(numbers), numbers, None))
    # A float would lose the last digits of a long whole number.
    long = pc.greater_equal(pc.abs(numbers), 2.0**53)
    parts = pc.extract_regex(pc.if_else(long, plain, None), r"^\+?(?P<s>-?)0*(?P<d>\d+)(?:\.0*)?$")
    return pc.coalesce(pc.binary_join_element_wise(*parts.flatten(), ""), spelt)
