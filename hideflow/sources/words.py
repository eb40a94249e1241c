"""Splitting text at blanks and numbering the words, in one pass.

Arrow's own functions copy every word and then hash it, which took longer than mining the baskets.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hideflow.arrays import Bytes
from hideflow.compiled import kernel

Places = NDArray[np.int32]
FIRST_BITS = 16  # of the hash table's size
SHORT = 7  # words of up to so many bytes are equal if their digests are


def split_words(lines: pa.Array) -> pa.ListArray:
    """Each line's words, with one dictionary. The lines are strings, and none is null."""
    if not pc.all(pc.string_is_ascii(lines), min_count=0).as_py():
        lines = pc.replace_substring_regex(lines, r"[\p{Z}\x85]", " ")
    _, offsets, data = lines.buffers()
    edges = np.frombuffer(offsets, np.int32, len(lines) + 1, 4 * lines.offset).copy()
    text = np.frombuffer(data.to_pybytes(), np.uint8)
    bits = FIRST_BITS
    while not (found := _number(text, edges, bits))[0]:
        bits += 3
    _, starts, entries, bounds, letters = found
    words = pa.StringArray.from_buffers(len(bounds) - 1, *map(pa.py_buffer, (bounds, letters)))
    numbered = pa.DictionaryArray.from_arrays(entries, words, safe=False)
    return pa.ListArray.from_arrays(starts, numbered)


@kernel
def _number(text: Bytes, edges: Places, bits: int) -> tuple[bool, Places, Places, Places, Bytes]:
    """Whether a table of 2^bits slots was enough; where each line starts among the entries; each
    entry's word; and the words' bounds among their letters.
    """
    most, mask = 1 << (bits - 1), np.uint64((1 << bits) - 1)
    slots, digests = np.zeros(2 * most, np.uint32), np.empty(most + 1, np.uint64)
    starts, entries = (
        np.zeros(len(edges), np.int32),
        np.empty(len(text) // 2 + len(edges), np.int32),
    )
    bounds, letters = np.zeros(most + 1, np.int32), np.empty(len(text), np.uint8)
    one, count, size = np.uint64(1), 0, 0
    for line in range(len(edges) - 1):
        place, end = np.uint64(edges[line]), np.uint64(edges[line + 1])
        while place < end:
            first, digest = place, np.uint64(0)
            while place < end and not _is_blank(text[place]):
                digest = digest * np.uint64(257) + np.uint64(text[place]) + one
                place += one
            length = np.int64(place - first)
            place += one
            if not length:
                continue
            # Slots hold a word's number from 1.
            slot = (digest * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)
            while slots[slot]:
                word = np.int64(slots[slot])
                if digests[word] == digest and bounds[word] - bounds[word - 1] == length:
                    known, differs = np.int64(bounds[word - 1]), False
                    for index in range(length if length > SHORT else 0):
                        differs |= letters[known + index] != text[np.int64(first) + index]
                    if not differs:
                        break
                slot = (slot + one) & mask
            if not slots[slot]:
                if count == most:
                    return False, starts, entries, bounds, letters
                for index in range(length):
                    letters[bounds[count] + index] = text[np.int64(first) + index]
                count += 1
                slots[slot], digests[count] = count, digest
                bounds[count] = bounds[count - 1] + length
            entries[size] = slots[slot] - 1
            size += 1
        starts[line + 1] = size
    return True, starts, entries[:size], bounds[: count + 1], letters


@kernel
def _is_blank(byte: int) -> bool:
    """As `str.isspace` has it."""
    return byte <= 32 and (byte >= 28 or 9 <= byte <= 13)
