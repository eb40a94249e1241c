"""Between a pandas frame and the table of cells that the library works on."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.policy.protection import Protection
from hideflow.table.encoded import MAX_UNBINNED


def as_names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def as_table(frame: pd.DataFrame) -> pa.Table:
    check_names(frame)
    return pa.table({name: _as_array(frame[name]) for name in frame.columns})


def check_names(frame: pd.DataFrame) -> None:
    if not (frame.columns.is_unique and all(isinstance(name, str) for name in frame.columns)):
        raise InputError("Column names must be text, each used once. Rename the others.")


def _as_array(column: "pd.Series[Any]") -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.astype(column.dtype.subtype)
    try:
        array = pa.chunked_array([pa.array(column, from_pandas=True)]).combine_chunks()
        array.cast(pa.string())
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass  # raising here would keep Arrow's message, which quotes the cell
    else:
        return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    raise InputError(
        f"Column {column.name!r} mixes types, or holds intervals, objects or broken text. "
        "Convert it to plain text, numbers or dates."
    )


def typed_rules(frame: pd.DataFrame, cells: pa.Table, protection: Protection) -> dict[str, Any]:
    rules = {name: rule.model_dump(exclude_unset=True) for name, rule in protection.columns.items()}
    for name in (name for name in (*protection.public, *protection.private) if name in frame):
        kind, rule = cells[name].type, rules.setdefault(name, {})
        if frame[name].dtype == "category" and not rule:
            rule["type"] = "category"
        mined = protection.mechanism in ("patterns", "rules")
        if (
            rule.keys() & {"type", "hierarchy", "domain"}
            or frame[name].dtype == "category"
            or mined
        ):
            continue
        # Private whole numbers may be codes, which bins would leave unprotected.
        whole = pa.types.is_integer(kind) or (
            pa.types.is_floating(kind) and (frame[name].dropna() % 1 == 0).all()
        )
        numeric = (
            pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        )
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            rule["type"] = "date"
        elif whole and name in protection.private:
            continue
        elif numeric and pc.count_distinct(cells[name]).as_py() > MAX_UNBINNED:
            rule["type"] = "number"
    return rules


def as_frame(released: pa.Table, original: pd.DataFrame) -> pd.DataFrame:
    """With the original's types where they still fit. Categorical ones would list unseen values."""
    data: pd.DataFrame = released.to_pandas(
        types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get
    )
    for name in data.columns:
        dtype = original[name].dtype
        same = released[name].type == _as_array(original[name]).type
        if (
            same
            and not isinstance(dtype, pd.CategoricalDtype)
            and not pa.types.is_string(released[name].type)
        ):
            data[name] = data[name].astype(dtype)
    return data
