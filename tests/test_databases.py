"""SQLite and PostgreSQL as sources."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import postgres
import pyarrow as pa
import pytest
from test_sources import CELLS, CLEAN, PAIR, assert_refused, saved, snapshot

from hideflow.census import census
from hideflow.cli import main
from hideflow.errors import InputError
from hideflow.policy.file import load_policy
from hideflow.policy.reading import ReadOptions
from hideflow.sources import room, sqlite
from hideflow.sources.table import read_table

SERVER = Path("env:PEOPLE")
TABLE = """
CREATE TABLE "Pay ""24" (s char(4), x text, "net pay" {}, day date, name {});
INSERT INTO "Pay ""24" VALUES ('F', '00123', 1234.50, '2024-01-31', {}),
    ('NA', '', -7, '2024-02-01', NULL), ('None', 'Zoë', 12345678901, NULL, NULL)
"""


@pytest.fixture(scope="module")
def url():
    with postgres.server() as url:
        postgres.execute(url, *TABLE.format("numeric(14, 2)", "int[]", "'{1}'").split(";"))
        postgres.execute(
            url,
            "CREATE SEQUENCE counter",
            "CREATE TYPE mood AS ENUM ('low')",
            "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql "
            """AS 'DELETE FROM "Pay ""24"; SELECT 1'""",
        )
        yield url


@pytest.fixture
def server(url, monkeypatch):
    monkeypatch.setenv("PEOPLE", url)
    return SERVER


def run_script(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


@pytest.fixture
def file(tmp_path):
    return run_script(tmp_path / "it's 100% [1]?#.db", TABLE.format("numeric", "blob", "x'00'"))


@pytest.fixture(params=["file", "server"])
def source(request):
    return request.getfixturevalue(request.param)


def test_a_table_or_query_reads_as_a_file_of_its_rows(source, tmp_path):
    assert snapshot(source, table='Pay "24').table.to_pydict() == CELLS
    typed = snapshot(source, typed=True, query='SELECT * FROM "Pay ""24" -- all\n;').table
    assert typed.equals(snapshot(saved(tmp_path, CLEAN), typed=True).table)


def test_one_digest_follows_the_order_and_the_other_only_the_rows(source):
    def digests(*rows):
        query = " UNION ALL ".join(f"SELECT '{s}' AS s, {x} AS x" for s, x in rows)
        return snapshot(source, PAIR, query=query).extract

    first, turned = digests("a1", "b2"), digests("b2", "a1")
    assert first == digests("a1", "b2")
    assert first.sha256 != turned.sha256 and first.unordered_sha256 == turned.unordered_sha256
    for other in (digests("a2", "b1"), digests("a1", "b2", "c3", "c3"), digests("a1")):
        assert other.unordered_sha256 != first.unordered_sha256


@pytest.mark.parametrize(
    "query",
    [
        'DELETE FROM "Pay ""24" RETURNING *',
        'WITH gone AS (DELETE FROM "Pay ""24" RETURNING *) SELECT * FROM gone',
        'SELECT 1; COMMIT; DELETE FROM "Pay ""24"',
        "SELECT wipe()",
        "SELECT nextval('counter')",
        "VACUUM INTO '{copy}'",
        "SELECT 'SECRET' SECRET SECRET",
        "SELECT SECRET",
    ],
)
def test_nothing_is_written_and_no_query_is_quoted(source, tmp_path, query):
    assert_refused(source, "read|query", query=query.format(copy=tmp_path / "copy"))
    assert snapshot(source, table='Pay "24').table.to_pydict() == CELLS
    assert not (tmp_path / "copy").exists()


def test_an_endless_query_is_refused_and_not_read_on(source, monkeypatch):
    monkeypatch.setattr(room, "MAX_ROWS", 1000)
    query = (
        "WITH RECURSIVE n(s) AS (SELECT 1 UNION ALL SELECT 1 - s FROM n) "
        f"SELECT s, '{'a' * 1000}' AS x FROM n"
    )
    monkeypatch.setattr(sqlite, "_BATCH_CELLS", 500)
    assert_refused(source, "past the limit of 1,000 rows", PAIR, query=query)


def test_an_empty_result_and_a_repeated_name(source):
    assert_refused(source, "no rows", query='SELECT * FROM "Pay ""24" WHERE 1 = 0')
    assert_refused(source, "same name", PAIR, query="SELECT 1 AS s, 2 AS x, 3 AS x")


def test_postgres_types(server):
    cells = {
        "true": "true",
        "9007199254740993::int8": "9007199254740993",
        "0.1::float4": "0.1",
        "'NaN'::float8": None,
        "'NaN'::numeric": None,
        "12345678901234567890.10": "12345678901234567890.1",
        "'infinity'::date": "infinity",
        "'2024-01-31'::timestamp": "2024-01-31",
        "'2024-01-31 02:30+02'::timestamptz": "2024-01-31 00:30:00+00",
        "'low'::mood": "low",
        "'192.0.2.0/24'::cidr": "192.0.2.0/24",
        f"'{'a' * 32}'::uuid": "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa",
        "'[1]'::jsonb": "[1]",
        "NULL": None,
    }
    query = "SELECT " + ", ".join(f"{cell} AS c{n}" for n, cell in enumerate(cells))
    (row,) = read_table(server, ReadOptions(query=query)).to_pylist()
    assert list(row.values()) == list(cells.values())
    number = PAIR | {"columns": {"x": {"type": "number"}}}
    loaded = snapshot(server, number, query="SELECT 'a' AS s, 1.234 AS x", decimal=",")
    assert loaded.table["x"].to_pylist() == ["1.234"]


def test_postgres_faults_quote_neither_a_cell_nor_the_url(server, url, monkeypatch, capfd):
    assert_refused(server, r"\[read\] table")
    assert_refused(server, "no such table", table="public.absent")
    late = "SELECT (CASE n WHEN 999 THEN 'SECRET' END)::int FROM generate_series(1, 999) n"
    assert_refused(server, "withheld", query=late)
    cut = "CASE n WHEN 50000 THEN pg_terminate_backend(pg_backend_pid()) END"
    assert_refused(server, "broke", query=f"SELECT n, {cut} FROM generate_series(1, 99999) n")
    for wrong in (url.replace("hunter2", "wrong"), url.replace("hunter2", "%zz")):
        monkeypatch.setenv("PEOPLE", wrong)
        assert_refused(server, "Could not connect .* PEOPLE", table="t")
    monkeypatch.setenv("PEOPLE", "SECRET")
    assert_refused(server, "PEOPLE holds no PostgreSQL URL", table="t")
    monkeypatch.delenv("PEOPLE")
    assert_refused(server, "PEOPLE is not set", table="t")
    assert capfd.readouterr() == ("", "")


def test_sqlite_cells_have_types_of_their_own(tmp_path):
    rows = "('a', 1), ('b', 1.234), ('c', '2,5'), ('d', 9007199254740993)"
    source = run_script(
        tmp_path / "t.sqlite", f"CREATE TABLE t (s, x); INSERT INTO t VALUES {rows}"
    )
    table = snapshot(source, PAIR | {"columns": {"x": {"type": "number"}}}).table
    assert table["x"].to_pylist() == ["1", "1.234", "2.5", "9007199254740993"]
    assert_refused(run_script(source, "CREATE TABLE u (a)"), r"\[read\] table .* 't', 'u'")
    assert_refused(saved(tmp_path, "SECRET" * 999, ".db"), "not a SQLite database")
    assert_refused(tmp_path / "absent.db", "no readable file")
    assert_refused(saved(tmp_path, CLEAN), "for a database", query="SELECT 1")


def test_sqlite_rows_that_are_only_in_its_log(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as writer:
        writer.executescript("""PRAGMA journal_mode = WAL; DELETE FROM "Pay ""24" WHERE s = 'F'""")
        writer.executescript('BEGIN; DELETE FROM "Pay ""24"')
        assert snapshot(file).table["s"].to_pylist() == ["NA", "None"]


@pytest.mark.parametrize(
    "address",
    [
        '"postgresql://me:SECRET@db/hr"',
        '"postgresql+psycopg://db/hr?password=SECRET"',
        '"host=db password=SECRET"',
        '"env:postgresql://me:SECRET@db"',
        '{ password = "SECRET" }',
    ],
)
@pytest.mark.parametrize("keys", ["source = {}", 'source = "t.csv"\nreference.source = {}'])
def test_a_password_in_the_policy_is_refused_unquoted(tmp_path, keys, address):
    roles = 'name = "p"\nprivate = ["s"]\npublic = ["x"]\nbudget.leakage = 0.1\n'
    (tmp_path / "p.toml").write_text(roles + keys.format(address))
    with pytest.raises(InputError, match="source: ") as caught:
        load_policy(tmp_path / "p.toml")
    assert "SECRET" not in str(caught.value)


def test_a_password_on_the_command_line_is_refused_unquoted():
    assert_refused(Path("postgresql://me:SECRET@db/hr"), "environment variable")


PEOPLE = census(3000)[["record", "age", "sex", "education", "income"]]
POLICY = """name = "people"
private = ["income"]
public = ["age", "sex", "education"]
budget.leakage = 0.1
columns.age.bins = 4
"""
QUERY = "SELECT * FROM people WHERE sex <> 'QUOTED-CELL'"


@pytest.fixture(scope="module")
def run(url, tmp_path_factory):
    """As the `worker` fixture, but its process has the server's URL."""
    command = [
        sys.executable,
        Path(__file__).with_name("months.py"),
        tmp_path_factory.mktemp("home"),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"PEOPLE": url}, **pipes) as process:

        def run(folder, keys):
            folder.mkdir(exist_ok=True)
            (folder / "policy.toml").write_text(POLICY + keys)
            print(folder, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        run.home = command[-1]
        yield run


def fill(url, frame):
    postgres.store(url, "people", pa.Table.from_pandas(frame, preserve_index=False))


def test_every_kind_of_source_gives_the_same_release(run, url, tmp_path):
    PEOPLE.to_csv(tmp_path / "all.csv", index=False)
    PEOPLE[:1000].to_parquet(tmp_path / "part1.parquet", index=False)
    PEOPLE[1000:].to_csv(tmp_path / "part2.csv", index=False)
    with closing(sqlite3.connect(tmp_path / "all.db")) as database:
        PEOPLE.to_sql("people", database, index=False)
    fill(url, PEOPLE)
    roles = {"private": ["income"], "public": ["age", "sex", "education"], "drop": ["record"]}
    tables = [snapshot(tmp_path / name, roles).table for name in ("all.csv", "all.db", "part*")]
    assert tables[0].equals(tables[1]) and tables[0].equals(tables[2])
    sources = {"parts": '"../part*"', "server": '"env:PEOPLE"\nread.table = "people"'}
    keys = {name: f'drop = ["record"]\nsource = {source}' for name, source in sources.items()}
    results = [run(tmp_path / name, lines) for name, lines in keys.items()]
    assert [result["status"] for result in results] == ["published"] * 2
    assert len({Path(result["release"]).read_bytes() for result in results}) == 1

    fill(url, PEOPLE[::-1])
    assert run(tmp_path / "server", keys["server"])["status"] == "unchanged"
    PEOPLE[:900].to_parquet(tmp_path / "part1.parquet", index=False)
    assert run(tmp_path / "parts", keys["parts"])["rows"] == 2900


def test_a_draft_of_a_query_and_what_is_recorded(run, server, url, tmp_path, monkeypatch, capsys):
    def command(*words):
        return main([*words, "--workspace", str(tmp_path / ".hideflow")])

    fill(url, PEOPLE)
    keys = f'id = "record"\napproval = true\nsource = "env:PEOPLE"\nread.query = "{QUERY}"'
    approve = ["approve", run(tmp_path, keys)["id"], "--reason", "read"]
    fill(url, PEOPLE[1:])
    assert command(*approve) == 3 and "has changed" in capsys.readouterr().err
    monkeypatch.delenv("PEOPLE")
    assert command(*approve) == 2 and "must be read again" in capsys.readouterr().err
    monkeypatch.setenv("PEOPLE", url)
    fill(url, PEOPLE[::-1])
    assert command(*approve) == 0
    fill(url, PEOPLE[100:])
    assert run(tmp_path, keys)["rows"] == 2900
    postgres.execute(url, "DROP TABLE people")
    assert "no such table" in run(tmp_path, keys)["reason"]
    assert command("verify") == 0

    files = [f for top in (tmp_path / ".hideflow", run.home) for f in top.rglob("*") if f.is_file()]
    assert any(file.name == "prefect.db" for file in files)
    assert not [file for file in files if b"hunter2" in file.read_bytes()]
    assert {file.suffix for file in files if b"QUOTED-CELL" in file.read_bytes()} == {".policy"}
