"""Secret noise: a pseudorandom function of the key and the record, never of its private values."""

import binascii
import json
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hideflow.arrays import Bytes, Floats, Ints
from hideflow.policy.protection import Protection
from hideflow.sources.coded import batches
from hideflow.table.digests import (
    CACHED_ROWS,
    Places,
    as_blocks,
    encrypted,
    keyed_blocks,
    keyed_digests,
    subkey,
    with_occurrences,
)


class Noise:
    """Each record has a 16-byte token: a keyed digest of its id, or else of its released columns'
    original cells, then its occurrence number. AES turns a token into the record's draws.
    """

    def __init__(self, cells: pa.Table, protection: Protection, key: bytes) -> None:
        self._cells, self._protection, self._key = cells, protection, key

    @cached_property
    def tokens(self) -> Bytes:
        name = self._protection.id
        return self.by_cells if name is None else self._tokens_of([name])

    @cached_property
    def by_cells(self) -> Bytes:
        return self._tokens_of(self._released)

    @property
    def _released(self) -> list[str]:
        return sorted([*self._protection.public, *self._protection.keep])

    def lighten(self) -> None:
        """Frees what only a ledger needs. It is made again if it is asked for."""
        vars(self).pop("by_cells", None)

    def digests(self, name: str) -> Bytes:
        return keyed_digests([self._cells[name]], self._key)

    def of_rows(self, rows: Ints, cells: pa.Table) -> "Noise":
        """These rows, which have these cells, keep the draws that they have among all."""
        part = Noise(cells, self._protection, self._key)
        part.tokens = self.tokens[rows]
        return part

    def uniforms(self, purpose: str) -> Floats:
        """A number in [0, 1) for each record, independent of those for any other purpose."""
        words = self._words(purpose)
        words >>= np.uint64(11)
        return np.asarray(words.view(np.int64) / 2**53)

    def order(self) -> Ints:
        """The source row of each released row."""
        order = np.empty(len(self.places), np.int64)
        order[self.places] = np.arange(len(order))
        return order

    @cached_property
    def places(self) -> Places:
        """Each source row's place in the release."""
        words = self._words("order")
        order = np.argsort(words)
        words.sort()
        if (words[1:] == words[:-1]).any():  # only a slower sort breaks a tie alike on any machine
            order = np.argsort(self._words("order"), kind="stable")
        places = np.empty(len(order), np.int32)
        places[order] = np.arange(len(order), dtype=np.int32)
        return places

    def pseudonyms(self, ids: pa.Array, column: str) -> pa.Array:
        blocks = as_blocks(keyed_blocks([ids], self._key))
        digits = binascii.hexlify(encrypted(blocks, subkey(self._key, f"pseudonym {column}")).data)
        cells = pa.Array.from_buffers(pa.binary(32), len(ids), [None, pa.py_buffer(digits)])
        return cells.cast(pa.string())

    def _tokens_of(self, names: list[str]) -> Bytes:
        return with_occurrences(keyed_blocks([self._cells[name] for name in names], self._key))

    def _words(self, purpose: str) -> NDArray[np.uint64]:
        # Unrelated tables may have the same ids. In one order, their files would join row by row,
        # and one that shows its ids would give away the other's.
        if self._protection.id is not None:
            purpose = json.dumps([purpose, *self._released])
        blocks, key = as_blocks(self.tokens), subkey(self._key, purpose)
        words = np.empty(len(blocks), np.uint64)
        for rows in batches(len(words), CACHED_ROWS):
            words[rows] = encrypted(blocks[rows], key)[:, 0]
        return words
