"""A PostgreSQL server of the tests' own, which listens only on a socket in a private folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "hunter2-SECRET"


@contextmanager
def server():
    """Yields the URL of its one user, who may do anything."""
    pytest.importorskip("adbc_driver_postgresql")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:

        def call(program, *arguments):
            command = [Path(found).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        call(
            "initdb",
            "-Usteward",
            "--pwfile=password",
            "-Ascram-sha-256",
            "-EUTF8",
            "--no-locale",
            "-N",
        )
        call("pg_ctl", "start", "-l", "log", "-o", f"-F -h '' -k {folder} -p 5432")
        try:
            yield f"postgresql://steward:{PASSWORD}@/postgres?host={folder}&port=5432"
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


def execute(url, *statements):
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def store(url, name, table):
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(name, table, mode="replace")
