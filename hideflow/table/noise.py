"""Secret noise: a pseudorandom function of the key and the record, never of its private values."""

import hashlib
import hmac
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from hideflow.arrays import Bytes, Floats, Ints
from hideflow.policy.protection import Protection
from hideflow.sources.values import as_text

DIGEST_BYTES = 12


class Noise:
    """Each record has a 16-byte token: a keyed digest of its id, or else of its released columns'
    original cells, then its occurrence number. AES turns a token into the record's draws.
    """

    def __init__(self, cells: pa.Table, protection: Protection, key: bytes) -> None:
        self._cells, self._protection, self._key = cells, protection, key

    @cached_property
    def tokens(self) -> Bytes:
        name = self._protection.id
        return self.by_cells if name is None else self.tokens_of([self._cells[name]])

    @cached_property
    def by_cells(self) -> Bytes:
        names = sorted([*self._protection.public, *self._protection.keep])
        return self.tokens_of([self._cells[name] for name in names])

    def tokens_of(self, columns: list[pa.Array]) -> Bytes:
        return with_occurrences(keyed_digests(columns, self._key))

    def uniforms(self, purpose: str) -> Floats:
        """A number in [0, 1) for each record, independent of those for any other purpose."""
        return np.asarray((self._blocks(self.tokens, purpose)[:, 0] >> np.uint64(11)) / 2**53)

    def order(self) -> Ints:
        """The source row of each released row."""
        return np.argsort(self._blocks(self.tokens, "order")[:, 0], kind="stable")

    def pseudonyms(self, ids: pa.Array, column: str) -> pa.Array:
        padded = np.pad(keyed_digests([ids], self._key), ((0, 0), (0, 16 - DIGEST_BYTES)))
        digits = self._blocks(padded, f"pseudonym {column}").tobytes().hex().encode()
        return pa.array(np.frombuffer(digits, "S32")).cast(pa.string())

    def _blocks(self, tokens: Bytes, purpose: str) -> NDArray[np.uint64]:
        cipher = Cipher(algorithms.AES(_subkey(self._key, purpose)), modes.ECB()).encryptor()
        return np.frombuffer(cipher.update(tokens.tobytes()), "<u8").reshape(-1, 2)


def keyed_digests(columns: list[pa.Array], key: bytes) -> Bytes:
    """A digest of each row. Lengths keep cells apart, and missing apart from empty."""
    parts = []
    for text in map(as_text, columns):
        parts += [pc.binary_length(text).cast(pa.string()), text]
    rows = pc.binary_join_element_wise(*parts, ":", null_handling="replace").dictionary_encode()
    secret = _subkey(key, "record")
    digests = b"".join(
        hashlib.blake2b(row.encode(), key=secret, digest_size=DIGEST_BYTES).digest()
        for row in rows.dictionary.to_pylist()
    )
    return np.asarray(
        np.frombuffer(digests, np.uint8).reshape(-1, DIGEST_BYTES)[rows.indices.to_numpy()]
    )


def with_occurrences(digests: Bytes) -> Bytes:
    groups = as_binary(digests).dictionary_encode().indices.to_numpy().astype(np.int64)
    return np.hstack([digests, _occurrences(groups).astype("<u4")[:, None].view(np.uint8)])


def as_binary(rows: Bytes) -> pa.Array:
    buffer = pa.py_buffer(rows.tobytes())
    return pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, buffer])


def as_bytes(column: pa.ChunkedArray) -> Bytes:
    array, width = pa.concat_arrays(column.chunks), column.type.byte_width
    return np.frombuffer(array.buffers()[1], np.uint8, len(array) * width).reshape(-1, width)


def _subkey(key: bytes, purpose: str) -> bytes:
    return hmac.digest(key, f"hideflow {purpose}".encode(), "sha256")


def _occurrences(groups: Ints) -> Ints:
    counts = np.bincount(groups)
    occurrences = np.empty_like(groups)
    within = np.arange(len(groups)) - np.repeat(np.cumsum(counts) - counts, counts)
    occurrences[np.argsort(groups, kind="stable")] = within
    return occurrences
