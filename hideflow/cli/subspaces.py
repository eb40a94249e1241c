"""`hideflow subspaces`. It prints column names and figures, and stores nothing."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats
from hideflow.cli.output import emit
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import InputError
from hideflow.sources.proposal import Proposal, propose
from hideflow.sources.table import read_table
from hideflow.sources.values import as_text, try_numbers
from hideflow.subspaces.search import BEAM, check_shape, sampled, search

SHOWN = 40
MAX_BEAM = 2000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="a table")
    add("--columns", nargs="+", metavar="COL", help="search these columns (default: all)")
    add("--drop", nargs="+", default=[], metavar="COL", help="leave these out, such as ids")
    add("--categories", nargs="+", default=[], metavar="COL", help="numbers that are codes")
    add(
        "--method",
        choices=["cliques", "levelwise"],
        default="cliques",
        help="cliques of dependent pairs (default), or the paper's ranking of all sizes by AMI",
    )
    add("--beam", type=int, metavar="M", help=f"levelwise: kept of each size (default: {BEAM})")
    add_read_arguments(parser)
    add("--all", action="store_true", help=f"print every subspace, and not the first {SHOWN}")


def main(options: Namespace) -> int:
    beam = BEAM if options.beam is None else options.beam
    if not 1 <= beam <= MAX_BEAM or (options.beam and options.method != "levelwise"):
        raise InputError(f"--beam takes 1 to {MAX_BEAM:,}, and needs --method levelwise.")
    read = read_options(options)
    table = read_table(options.data, read)
    for name in [*(options.columns or []), *options.drop, *options.categories]:
        if name not in table.column_names:
            raise InputError(f"{options.data.name} has no column {name!r}. Check its spelling.")
    wanted = dict.fromkeys(options.columns or table.column_names)
    names = [name for name in wanted if name not in options.drop]
    check_shape(table.num_rows, len(names))
    sample = table.select(names).take(sampled(table.num_rows))
    kinds = propose(sample, read) | dict.fromkeys(options.categories, Proposal("category"))
    values = np.array([_values(sample[name], kinds[name]) for name in names]).T
    categorical = np.array([kinds[name].canonical is None for name in names])
    found = search(values, categorical, method=options.method, beam=beam)

    groups = [[names[j] for j in subspace.columns] for subspace in found]
    listed = [{"columns": g, "ami": s.ami} for g, s in zip(groups, found, strict=True)]
    alone = sorted(set(names).difference(*groups), key=names.index)
    shown = found if options.all else found[:SHOWN]
    of = f" (a sample of {table.num_rows:,})" * (sample.num_rows < table.num_rows)
    lines = [
        f"Subspaces among {len(names):,} columns and {sample.num_rows:,} rows{of}: {len(found):,}",
        *["   AMI  columns"] * bool(found),
        *(
            f"{subspace.ami:6.3f}  {', '.join(map(_printable, group))}"
            for subspace, group in zip(shown, groups, strict=False)
        ),
        *[f"({len(found) - len(shown):,} more: see --all)"] * (len(shown) < len(found)),
        f"Columns in no subspace: {len(alone):,}",
    ]
    emit(options, {"rows": sample.num_rows, "subspaces": listed, "alone": alone}, lines)
    return 0


def _values(cells: pa.ChunkedArray, proposal: Proposal) -> Floats:
    """A column that could be read in several ways, such as 01/02/2024, counts as categories."""
    if proposal.kind == "category" or proposal.canonical is None:
        return np.asarray(as_text(cells).dictionary_encode(null_encoding="encode").indices, float)
    return try_numbers(proposal.canonical, proposal.kind)[0]


def _printable(name: str) -> str:
    return name if name.isprintable() else json.dumps(name)
