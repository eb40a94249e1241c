"""A set of a column's categories or bins as one cell of text, and back.

    Divorced      {Divorced, Widowed}      {"Smith, Jr.", (missing)}      {under 25, 35 to under 55}

The text depends on the set alone, and no two sets of a column have the same.
"""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Ints, SparseMatrix
from hideflow.table.bins import as_floats, bin_labels
from hideflow.table.column import Column

MISSING = "(missing)"
_PLAIN = re.compile(r'[^\s,{}"]([^,{}"]*[^\s,{}"])?')
_MEMBER = re.compile(r'"(?:[^"\\]|\\.)*"|[^\s,][^,]*', re.DOTALL)
_RANGE = re.compile(
    r"any|(?:(?P<low>\S+) to )?(?:under|before) (?P<high>\S+)|(?P<least>\S+) or (?:more|later)"
)


def spell_sets(column: Column, sets: Sequence[tuple[int, ...]]) -> pa.Array:
    """For each increasing tuple of codes. Neighbouring bins become one range."""
    labels = column.labels.to_pylist()
    spelled = {codes: _spell([*_members(column, labels, codes)]) for codes in set(sets)}
    return pa.array([spelled[codes] for codes in sets], pa.string())


def read_sets(column: Column, cells: Sequence[str | None], *, plain: bool = False) -> SparseMatrix:
    """[cell, code] is 1 where the cell allows that code. Values not in the column are skipped.

    `plain` cells, as a kept column has, are single values whatever they look like.
    """
    code_of = {label: code for code, label in enumerate(column.labels.to_pylist())}
    parsed = ([cell] if plain else _parse(cell) for cell in cells)
    found = [[c for m in members for c in _codes(column, code_of, m)] for members in parsed]
    rows = np.repeat(np.arange(len(cells)), [len(codes) for codes in found])
    codes = np.array([code for codes in found for code in codes], np.int64)
    return sparse.csr_array((np.ones(len(rows)), (rows, codes)), (len(cells), column.size))


def _members(
    column: Column, labels: list[str | None], codes: tuple[int, ...]
) -> Iterator[str | None]:
    binned = [] if column.edges is None else [c for c in codes if np.isfinite(column.positions[c])]
    if binned and column.edges is not None:
        for run in np.split(np.array(binned), np.flatnonzero(np.diff(binned) > 1) + 1):
            first, last = np.searchsorted(column.edges, column.positions[run[[0, -1]]], "right")
            lower, upper = column.edges[:first][-1:], column.edges[last:][:1]
            yield bin_labels(np.concatenate([lower, upper]), column.rule.kind)[len(lower)]
    yield from (labels[code] for code in codes[len(binned) :])


def _spell(members: list[str | None]) -> str | None:
    if len(members) == 1 and not (members[0] or "").startswith("{"):
        return members[0]
    return "{" + ", ".join(map(_quoted, members)) + "}"


def _quoted(member: str | None) -> str:
    if member is None:
        return MISSING
    plain = member != MISSING and _PLAIN.fullmatch(member)
    return member if plain else json.dumps(member, ensure_ascii=False)


def _parse(cell: str | None) -> list[str | None]:
    if cell is None or not cell.startswith("{"):
        return [cell]
    parts = _MEMBER.findall(cell[1:-1])
    return [None if p == MISSING else json.loads(p) if p[0] == '"' else p for p in parts]


def _codes(column: Column, code_of: dict[str | None, int], member: str | None) -> list[int] | Ints:
    if column.edges is None or not (span := _RANGE.fullmatch(member or "")):
        return [code_of[member]] if member in code_of else []

    def mark(text: str | None, otherwise: float) -> float:
        if text and column.rule.kind == "date":
            return float(as_floats([date.fromisoformat(text)])[0])
        return float(text) if text else otherwise

    low, high = mark(span["low"] or span["least"], -np.inf), mark(span["high"], np.inf)
    return np.flatnonzero((low <= column.positions) & (column.positions < high))
