"""Adding a file of new rows to those delivered before."""

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError

_WAY_ON = 'Deliver the file as before, or run once with rows = "all" on the whole table.'


def accumulate(earlier: pa.Table, new: pa.Table, id_column: str) -> pa.Table:
    """The new rows come first, so that a row's number in a message is its number in the file."""
    if changed := sorted({*earlier.column_names} ^ {*new.column_names}):
        raise InputError(
            f"Column {changed[0]!r} is in only one of this file and the rows delivered before. "
            + _WAY_ON
        )
    earlier = earlier.select(new.column_names)
    for before, now in zip(earlier.schema, new.schema, strict=True):
        if before.type != now.type:
            raise InputError(
                f"Column {now.name!r} is of type {now.type} in this file, and {before.type} in "
                f"the rows delivered before. {_WAY_ON}"
            )
    edited = pc.is_in(earlier[id_column], new[id_column].combine_chunks())
    return pa.concat_tables([new, earlier.filter(pc.invert(edited)).cast(new.schema)])
