"""The files of statistics packages: SPSS, Stata, SAS and Weka's ARFF."""

import io
import warnings
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from hideflow.errors import InputError
from hideflow.sources.sheet import ENCODING_FIX, Sheet, Source, from_objects
from hideflow.text import read_text

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(source: Source) -> Sheet:
    name, options = source.path.name, source.options
    if find_spec("pyreadstat") is None:
        raise InputError(f"To read {name}, install the extra: pip install 'hideflow[stats]'.")
    import pyreadstat

    read = getattr(pyreadstat, READERS[source.path.suffix.lower()])
    encoding = {"encoding": options.encoding} if options.encoding else {}
    faults = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)

    def read_with(**keys: object) -> Any:
        with suppress(*faults):
            return read(str(source.path), output_format="dict", **encoding, **keys)
        raise InputError(f"{name} could not be read. Export it again, or set [read] encoding.")

    about = read_with(metadataonly=True)[1]
    source.room.expect(about.column_names, about.number_rows or 0)  # some formats do not say
    columns, about = read_with(row_limit=source.room.rows_left(about.column_names) + 1)
    for column, labels in about.variable_value_labels.items() if options.labels else ():
        columns[column] = [labels.get(cell, cell) for cell in columns[column]]
    names = list(columns)
    return Sheet(names, source.admit(names, [from_objects(columns.pop(n)) for n in names]))


def read_arff(source: Source) -> Sheet:
    from scipy.io import arff

    text, records = read_text(source.path, source.options.encoding, ENCODING_FIX), None
    faults = (OSError, ValueError, IndexError, NotImplementedError, StopIteration)
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        records = arff.loadarff(io.StringIO(text))[0]
    names = list(records.dtype.names or ()) if records is not None else []
    if records is None or any(records.dtype[name].kind == "O" for name in names):
        raise InputError(
            f"{source.path.name} is not dense ARFF with numeric, date and ASCII nominal "
            "attributes alone. Export it as CSV."
        )
    columns = [
        [None if cell == b"?" else cell.decode() for cell in records[name]]
        if records.dtype[name].kind == "S"
        else records[name].tolist()
        for name in names
    ]
    return Sheet(names, source.admit(names, list(map(from_objects, columns))))
