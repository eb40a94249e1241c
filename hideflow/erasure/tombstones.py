"""What stays of an erased person: a keyed digest in the erasure's entry, against their return."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from hideflow.arrays import Flags
from hideflow.errors import InputError
from hideflow.policy.file import Policy
from hideflow.table.digests import as_binary, keyed_digests
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry

ERASED = "erased"


class Tombstone(BaseModel):
    format: Literal[1] = 1
    digest: str
    policy: str
    role: Literal["id", "person"]
    column: str
    columns: list[str]  # the policy's others, by which it is known under another name
    spared: list[str]  # policies that the erasure left alone

    def column_in(self, policy: Policy) -> str | None:
        """Where this policy's table would name the person, if it is about the same people."""
        own, named = policy.name == self.policy, {*policy.used, *policy.drop}
        if not own and (policy.name in self.spared or named.isdisjoint(self.columns)):
            return None
        if self.column in policy.used:
            return self.column
        renamed = policy.person if self.role == "person" else policy.id
        if renamed and self.column not in named:
            return renamed
        raise InputError(
            f"Someone was erased from these records by their {self.column!r}, and this policy "
            f"could not keep them out. Set {self.role} = {self.column!r} in it; or, if it is about "
            "other people, use another workspace."
        )


def tombstones(trail: Trail) -> Iterator[tuple[Entry, Tombstone]]:
    """Newest first."""
    for entry in trail.having("kind", ERASED):
        for content in entry.details.get("tombstones", []):
            yield entry, Tombstone.model_validate(content)


def barred_from(trail: Trail, policy: Policy) -> dict[str, list[str]]:
    """The digests that must not enter this policy's table, by column."""
    barred: dict[str, list[str]] = {}
    for _, tombstone in tombstones(trail):
        if column := tombstone.column_in(policy):
            barred.setdefault(column, []).append(tombstone.digest)
    return barred


def digest_of(person: str, key: bytes) -> str:
    return keyed_digests([pa.array([person])], key).tobytes().hex()


def barred_rows(table: pa.Table, barred: Mapping[str, list[str]], key: bytes) -> Flags:
    found = np.zeros(table.num_rows, bool)
    for column, digests in barred.items():
        cells = as_binary(keyed_digests([table[column]], key))
        found |= among(cells, {bytes.fromhex(digest) for digest in digests})
    return found


def among(cells: pa.Array | pa.ChunkedArray, values: set[bytes] | set[str]) -> Flags:
    return np.asarray(pc.is_in(cells, pa.array(list(values), cells.type)), bool)
