"""DuckDB queries, one a file. Users' text reaches them only as bound parameters."""

from importlib.resources import files


def query(name: str) -> str:
    return files(__name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")


def quoted(name: str) -> str:
    """A table's name, which stays a name whatever it holds."""
    return '"' + name.replace('"', '""') + '"'
