"""Spreadsheets: xlsx, and the xlsm, xlsb, xls and ods that the same library reads."""

from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from hideflow.errors import InputError
from hideflow.sources.header import SEARCHED_ROWS, Row, find_header
from hideflow.sources.sheet import Cells, Sheet, Source, columns_of, from_objects

MAX_AREA = 100_000_000  # cells; the library's own limit
Grid = list[list[Any]]


def read_workbook(source: Source) -> Sheet:
    grid = _grid(source)
    for _ in range(source.options.footer or 0):
        while grid and not any(_as_row(grid.pop())):
            pass
    header = find_header(source, lambda start: _rows(grid, start))
    records = grid[header.start + header.present :]
    if not records:
        return Sheet([], [])
    columns = [_cells(column) for column in columns_of(records)]
    names = next(_rows(grid, header.start), []) if header.present else [""] * len(columns)
    return Sheet(names, source.admit(names, columns), header.notes, laid_out=True)


def _grid(source: Source) -> Grid:
    fault = "is not a whole workbook, or has a password. Save it again as xlsx."
    try:
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            grids = {
                sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True, empty_as_none=True
                )
                for sheet in _candidates(book, source)
            }
        return _choose(grids, source)
    except CalamineError as error:
        if str(error).startswith("Cell limit exceeded"):
            fault = (
                f"has a sheet whose area is past the limit of {MAX_AREA:,} cells. Clear any stray "
                "cell far from the table, or export the table as CSV."
            )
    raise InputError(f"{source.path.name} {fault}")


def _candidates(book: CalamineWorkbook, source: Source) -> list[Any]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (wanted := source.options.sheet) is None:
        return sheets
    if chosen := [sheet for n, sheet in enumerate(sheets, 1) if wanted in (n, sheet.name)]:
        return chosen
    raise InputError(
        f"{source.path.name} has no sheet {wanted!r}. "
        f"Set [read] sheet to a sheet's name, or to a number from 1 to {len(sheets)}."
    )


def _choose(grids: dict[str, Grid], source: Source) -> Grid:
    """The only sheet with the policy's columns, or else the only one with a table."""
    tops = {name: list(_rows(grid[:SEARCHED_ROWS], 0)) for name, grid in grids.items()}
    named = [n for n in tops if source.named and any(map(source.is_header, tops[n]))]
    tables = [name for name in tops if any(sum(map(bool, row)) > 1 for row in tops[name])]
    found = named or tables or [name for name in grids if grids[name]]
    if len(found) > 1:
        numbers = ", ".join(str(n) for n, name in enumerate(grids, 1) if name in found)
        raise InputError(
            f"Sheets {numbers} of {source.path.name} could each be the table. "
            "Set [read] sheet to the name or number of one."
        )
    return grids[found[0]] if found else []


def _rows(grid: Grid, start: int) -> Iterator[Row]:
    return (_as_row(grid[row]) for row in range(start, len(grid)))


def _as_row(cells: list[Any]) -> Row:
    return [(cell or "").strip() for cell in _cells(cells).values.to_pylist()]


def _cells(cells: Any) -> Cells:
    """An error, such as #N/A, is the text that the sheet shows."""
    if CellError in (kinds := set(map(type, cells))):
        return from_objects([c.value if isinstance(c, CellError) else c for c in cells])
    return from_objects(cells, kinds)
