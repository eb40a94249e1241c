"""A table file's cells, read with no policy."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from hideflow.policy.file import ReadOptions
from hideflow.sources import snapshot
from hideflow.text import require_file


def read_table(path: Path, options: ReadOptions = ReadOptions()) -> pa.Table:  # noqa: B008
    """Every column of the file, under the file's own names. Missing cells are null."""
    require_file(path)
    with TemporaryDirectory() as scratch, snapshot._connect(scratch) as database:
        if path.suffix.lower() in (".parquet", ".pq"):
            return snapshot._read_parquet(database, path, None)
        table = snapshot._read_csv(database, path, options, None, Path(scratch))
    return pa.table({n: snapshot._clean(table[n], n, options.missing) for n in table.column_names})
