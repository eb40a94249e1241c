"""DuckDB and pandas reading a source and storing it as Parquet, and the later steps' peers."""

import os
import sqlite3

WARM_REPEAT = 2  # the first call loads what the library imports late


def by_duckdb(timed, source, output):
    import duckdb

    def copy():
        duckdb.sql(f"COPY (FROM '{source}') TO '{output}'")

    timed(copy, repeat=WARM_REPEAT)


def by_pandas(timed, source, output, url=None):
    import pandas as pd

    def read():
        if url:
            from adbc_driver_postgresql import dbapi

            with dbapi.connect(url) as connection:
                return pd.read_sql("SELECT * FROM payroll", connection)
        match source.suffix:
            case ".parquet":
                return pd.read_parquet(source)
            case ".jsonl":
                return pd.read_json(source, lines=True, dtype=False)
            case ".xlsx":
                return pd.read_excel(source, engine="calamine")
            case ".sav":
                return pd.DataFrame(pd.read_spss(source))  # without attrs, which Parquet refuses
            case ".dta":
                return pd.read_stata(source)
            case ".sqlite":
                return pd.read_sql("SELECT * FROM payroll", sqlite3.connect(source))
        return pd.concat(map(pd.read_csv, sorted(source.parent.glob(source.name))))

    timed(lambda: read().to_parquet(output, index=False), repeat=WARM_REPEAT)


def validate_frame(timed, source):
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    import pandas as pd

    frame, expect = pd.read_parquet(source), gx.expectations
    kinds = [f"kind {n}" for n in range(9)]

    def validate():
        context = gx.get_context(mode="ephemeral")
        asset = context.data_sources.add_pandas("t").add_dataframe_asset("t")
        batch = asset.add_batch_definition_whole_dataframe("t").get_batch({"dataframe": frame})
        checks = [
            *(expect.ExpectColumnToExist(column=name) for name in frame),
            expect.ExpectColumnValuesToNotBeNull(column="id"),
            expect.ExpectColumnValuesToBeUnique(column="id"),
            expect.ExpectColumnValuesToBeBetween(column="hours", min_value=0, max_value=99),
            expect.ExpectColumnValuesToNotBeNull(column="hours", mostly=0.9),
            expect.ExpectColumnValuesToBeInSet(column="code9", value_set=kinds),
            expect.ExpectColumnValuesToMatchRegex(column="code99", regex=r"\Akind \d+\Z"),
        ]
        return batch.validate(gx.ExpectationSuite("t", checks))

    assert timed(validate, repeat=WARM_REPEAT).success


def encode_by_pandas(timed, source, binned):
    import pandas as pd

    frame = pd.read_parquet(source).drop(columns="id")
    frame["born"] = pd.to_datetime(frame["born"])

    def encode():
        bins = {name: pd.qcut(frame[name], 10, labels=False) for name in binned}
        return frame.assign(**bins).groupby(list(frame)).ngroup()

    timed(encode, repeat=WARM_REPEAT)


def write_by_duckdb(timed, source, output):
    import duckdb

    duckdb.sql(f"CREATE TABLE cells AS FROM '{source}'")
    timed(duckdb.sql, f"COPY cells TO '{output}'", repeat=WARM_REPEAT)


def write_by_pandas(timed, source, output):
    import pandas as pd

    timed(pd.read_parquet(source).to_csv, output, index=False, repeat=WARM_REPEAT)
