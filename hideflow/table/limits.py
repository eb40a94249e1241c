"""How large a table may be, so that one past the limit is refused before it fills the memory."""

import pyarrow as pa

from hideflow.errors import InputError
from hideflow.policy.protection import Protection
from hideflow.sources.room import MAX_CELLS, MAX_ROWS

# Where every row is attacked, or is worked on as text:
MAX_ROW_CELLS = 13_000_000  # rows times private values, which each attacker holds in memory
MAX_PLAIN_CELLS = 50_000_000


def scales(protection: Protection, columns: list[str]) -> bool:
    """Whether this is one mapping of all public columns, in a table that has the private ones."""
    joint = protection.knowledge in ("auto", "joint") and protection.budget.correlation is None
    present = bool(protection.private) and set(protection.private) <= set(columns)
    reduced = protection.wide.applies(len(protection.public))
    return protection.mechanism == "mapping" and joint and present and not reduced


def check_rows(protection: Protection, table: pa.Table, private_values: int = 1) -> None:
    rows, cells = table.num_rows, table.num_rows * table.num_columns
    mapped = scales(protection, table.column_names)
    most_cells = MAX_CELLS if mapped else MAX_PLAIN_CELLS
    if rows > MAX_ROWS or cells > most_cells:
        raise InputError(
            f"{rows:,} rows of {table.num_columns:,} columns are past the limit of {MAX_ROWS:,} "
            f"rows and {most_cells:,} cells. Drop columns, or release a sample."
        )
    if not mapped:
        check_attackable(rows, private_values)
    elif protection.mapping.caps:
        check_attackable(rows, private_values, " for caps, which are checked on every row")


def check_attackable(rows: int, private_values: int, reason: str = "") -> None:
    if rows * private_values > MAX_ROW_CELLS:
        raise InputError(
            f"{rows:,} rows times {private_values} private values is past the limit of "
            f"{MAX_ROW_CELLS:,}{reason}. Release a sample, or merge private values."
        )
