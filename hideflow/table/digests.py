"""Keyed digests of rows, and finding equal ones, with no Python call for each row.

A cell's digest is its AES-CMAC (RFC 4493) under a key for its column. Their XOR is a universal
hash of the row, and one more AES under another key makes that a pseudorandom function.
"""

import hmac
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from hideflow.arrays import Bytes, Flags
from hideflow.compiled import kernel
from hideflow.sources.coded import batches, values_of
from hideflow.sources.values import as_text

BLOCK = 16
DIGEST_BYTES = 12
CACHED_ROWS = 1 << 15
Blocks = NDArray[np.uint64]  # two words for each row
Places = NDArray[np.int32]


def subkey(key: bytes, purpose: str) -> bytes:
    return hmac.digest(key, f"hideflow {purpose}".encode(), "sha256")


def encrypted(blocks: Blocks, key: bytes) -> Blocks:
    cipher = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
    return np.frombuffer(cipher.update(blocks.tobytes()), "<u8").reshape(-1, 2)


def keyed_blocks(columns: Sequence[pa.Array], key: bytes) -> Bytes:
    """Each row's digest, and then zeros to fill a block. A missing cell adds nothing."""
    sums = np.zeros((len(columns[0]), 2), np.uint64)
    for place, column in enumerate(columns):
        values, indices = values_of(column)
        own = cmacs(as_text(values), subkey(key, f"cell {place} of {len(columns)}"))
        for rows in batches(len(sums), CACHED_ROWS):
            sums[rows] ^= own.take(indices[rows], axis=0)
    secret = subkey(key, "record")
    for rows in batches(len(sums), CACHED_ROWS):
        sums[rows] = encrypted(sums[rows], secret)
    sums.view(np.uint32)[:, 3] = 0
    return sums.view(np.uint8)


def keyed_digests(columns: Sequence[pa.Array], key: bytes) -> Bytes:
    return keyed_blocks(columns, key)[:, :DIGEST_BYTES]


def cmacs(text: pa.Array, key: bytes) -> Blocks:
    """All cells advance together, a block at a time. A missing one gets zeros."""
    found, (keep, flip) = np.zeros((len(text), 2), np.uint64), _endings(key)
    for rows in batches(len(text), CACHED_ROWS) if len(text) else ():
        part, state = text[rows], found[rows]
        offsets = np.frombuffer(part.buffers()[1], np.int32)[part.offset :][: len(part) + 1]
        data = bytes((part.buffers()[2] or b"")[offsets[0] : offsets[-1]]) + bytes(BLOCK)
        windows = np.ndarray((len(data) - BLOCK + 1,), f"V{BLOCK}", data, strides=(1,))
        active = np.flatnonzero(np.asarray(part.is_valid()))
        starts, left = offsets[active] - offsets[0], np.diff(offsets)[active]
        chain = np.zeros((len(active), 2), np.uint64)
        while len(active):
            blocks, kind = windows[starts].view("<u8").reshape(-1, 2), np.minimum(left, BLOCK + 1)
            blocks = (blocks & keep.take(kind, axis=0)) ^ flip.take(kind, axis=0)
            state[active] = chain = encrypted(chain ^ blocks, key)
            more = np.flatnonzero(left > BLOCK)
            active, chain = active[more], chain[more]
            starts, left = starts[more] + BLOCK, left[more] - BLOCK
    return found


def _endings(key: bytes) -> tuple[Blocks, Blocks]:
    """By the bytes that are left, up to one past a block: the bits to keep, and those to flip."""
    doubled = [int.from_bytes(encrypted(np.zeros((1, 2), np.uint64), key).tobytes())]
    for _ in range(2):
        doubled.append((doubled[-1] << 1) % 2**128 ^ 0x87 * (doubled[-1] >> 127))
    keep = [b"\xff" * n + bytes(BLOCK - n) for n in (*range(BLOCK + 1), BLOCK)]
    padded = [doubled[2] ^ 1 << (127 - 8 * n) for n in range(BLOCK)]
    flip = [number.to_bytes(BLOCK) for number in (*padded, doubled[1], 0)]
    both = np.frombuffer(b"".join(keep + flip), "<u8").reshape(2, -1, 2)
    return both[0], both[1]


def as_blocks(rows: Bytes) -> Blocks:
    """Rows of up to a block, filled with zeros."""
    filled = rows if rows.shape[1] == BLOCK else np.pad(rows, ((0, 0), (0, BLOCK - rows.shape[1])))
    return np.require(filled, requirements=["C", "W"]).view(np.uint64)


def find(wanted: Bytes, among: Bytes) -> Places:
    """The first place of each wanted digest or token, or -1."""
    slots = np.full(1 << (3 * len(among) // 2 + 1).bit_length(), -1, np.int32)
    theirs = as_blocks(among)
    found = _probe(theirs, theirs, slots, True)
    return found if wanted is among else _probe(as_blocks(wanted), theirs, slots, False)


def differ(first: Bytes, second: Bytes) -> Flags:
    """Whether the digests of each pair of rows do."""
    ours, theirs = (rows[:, :DIGEST_BYTES].view(np.uint32).T for rows in (first, second))
    return np.asarray((ours[0] != theirs[0]) | (ours[1] != theirs[1]) | (ours[2] != theirs[2]))


def with_occurrences(digests: Bytes) -> Bytes:
    """Each digest, and then how many equal ones came before it. Whole blocks change in place."""
    tokens = as_blocks(digests).view(np.uint8)
    tokens.view("<u4")[:, 3] = _occurrences(find(tokens, tokens))
    return tokens


def as_binary(rows: Bytes) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(rows).reshape(-1))
    return pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, buffer])


def as_bytes(column: pa.ChunkedArray) -> Bytes:
    array, width = pa.concat_arrays(column.chunks), column.type.byte_width
    return np.frombuffer(array.buffers()[1], np.uint8, len(array) * width).reshape(-1, width)


@kernel
def _probe(wanted: Blocks, among: Blocks, slots: Places, fills: bool) -> Places:
    """Open addressing. A digest is its own hash, and the multiplier spreads its occurrences."""
    found, last = np.empty(len(wanted), np.int32), len(slots) - 1
    for row in range(len(wanted)):
        low, high = wanted[row, 0], wanted[row, 1]
        slot = np.int64(low + (high >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)) & last
        while slots[slot] >= 0 and (among[slots[slot], 0], among[slots[slot], 1]) != (low, high):
            slot = (slot + 1) & last
        if fills and slots[slot] < 0:
            slots[slot] = row
        found[row] = slots[slot]
    return found


@kernel
def _occurrences(firsts: Places) -> Places:
    seen, occurrences = np.zeros_like(firsts), np.empty_like(firsts)
    for row, first in enumerate(firsts):
        occurrences[row] = seen[first]
        seen[first] += 1
    return occurrences
