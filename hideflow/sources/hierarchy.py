"""Generalization hierarchies in ARX's format: no header, and a line from each leaf to the root."""

from pathlib import Path

from hideflow.errors import InputError
from hideflow.sources.cells import as_cells
from hideflow.sources.delimited import find_delimiter, split_rows
from hideflow.text import read_text


def read_hierarchy(path: Path) -> list[list[str]]:
    text = read_text(path)
    form = "Give each value one line, followed by its ever wider groups, such as a;vowel;*"
    delimiter = find_delimiter(text.lstrip().partition("\n")[0])
    by_leaf: dict[str, list[str]] = {}
    depth = 0
    for number, row in enumerate(map(as_cells, split_rows(text, delimiter, path.name)), start=1):
        if not any(row):
            continue
        depth = depth or len(row)
        if len(row) != depth:
            raise InputError(f"Row {number} of {path.name} needs {depth} levels, like the first.")
        if by_leaf.setdefault(row[0], row) != row:
            raise InputError(f"Row {number} of {path.name} regroups an earlier value. {form}")
    # A delimiter at the end of each line is no level.
    while depth and not any(row[depth - 1] for row in by_leaf.values()):
        depth -= 1
    if depth < 2:
        raise InputError(f"{path.name} is not a hierarchy. {form}")
    return [row[:depth] for row in by_leaf.values()]
