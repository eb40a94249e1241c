"""A release in the form that its policy calls for: a table, or baskets as they came."""

from pathlib import Path

import pyarrow as pa

from hideflow.policy.file import Policy
from hideflow.sources import baskets
from hideflow.sources.release import read_release, write_release

NUMBERING = "basket"


def write_shipped(table: pa.Table, path: Path, policy: Policy) -> None:
    if policy.format == "dat":
        baskets.write_lines(table, path, policy.read.delimiter)
    elif policy.has_baskets and policy.rules:
        write_release(baskets.spread_pairs(table, policy.id or NUMBERING, policy.rules.item), path)
    else:
        write_release(table, path)


def read_shipped(path: Path, policy: Policy, *, encoded: bool = False) -> pa.Table:
    if policy.format == "dat":
        return baskets.read_lines(path, policy.read.delimiter)
    if not (policy.has_baskets and policy.rules):
        return read_release(path, [*policy.public, *policy.keep] if encoded else [])
    key = policy.id or NUMBERING
    table = baskets.group_pairs(read_release(path), key, policy.rules.item)
    return table if policy.id and policy.release_id else table.drop_columns(key)
