"""Adding a file of new rows to those delivered before."""

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.sources.labels import decode, join, value_type

_WAY_ON = 'Deliver the file as before, or run once with rows = "all" on the whole table.'


def accumulate(earlier: pa.Table, new: pa.Table, id_column: str) -> pa.Table:
    """The new rows come first, so that a row's number in a message is its number in the file."""
    if changed := sorted({*earlier.column_names} ^ {*new.column_names}):
        raise InputError(
            f"Column {changed[0]!r} is in only one of this file and the rows delivered before. "
            + _WAY_ON
        )
    for name in new.column_names:
        before, now = value_type(earlier[name]), value_type(new[name])
        if before != now:
            raise InputError(
                f"Column {name!r} is of type {now} in this file, and {before} in "
                f"the rows delivered before. {_WAY_ON}"
            )
    edited = pc.is_in(decode(earlier[id_column]), decode(new[id_column]).combine_chunks())
    earlier = earlier.filter(pc.invert(edited))
    return pa.table({name: join([new[name], earlier[name]]) for name in new.column_names})
