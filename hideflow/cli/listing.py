"""What `hideflow rules` and `hideflow patterns` share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pyarrow as pa
from pydantic_core import to_json

from hideflow.errors import InputError
from hideflow.policy.parsing import nearest

SHOWN = 40


def add_all_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--all", action="store_true", help=f"print every one, and not the first {SHOWN}"
    )


def most_shown(options: Namespace) -> int | None:
    return None if options.all or options.json else SHOWN


def print_list(
    options: Namespace,
    content: Mapping[str, object],
    heading: str,
    lines: Iterable[str],
    total: int,
) -> None:
    if options.json:
        print(to_json(content, ensure_ascii=True).decode())
        return
    more = total - (most_shown(options) or total)
    print("\n".join([heading, *lines, *[f"({more:,} more: see --all)"] * (more > 0)]))


def require_columns(names: Iterable[str], cells: pa.Table, path: Path) -> None:
    for name in names:
        if name not in cells.column_names:
            similar = nearest(name, cells.column_names)
            advice = f"Did you mean {similar!r}?" if similar else "Check its spelling."
            raise InputError(f"{path.name} has no column {name!r}. {advice}")


def share(text: str) -> Fraction:
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return Fraction(text)
    raise ArgumentTypeError("give a share above 0 and at most 1, such as 0.6")
