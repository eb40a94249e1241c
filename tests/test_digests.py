"""Vectorised digests and counts, against libraries and plain Python."""

from collections import Counter

import numpy as np
import pyarrow as pa
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC

from hideflow.table.digests import CACHED_ROWS, cmacs, find, keyed_digests, with_occurrences
from hideflow.table.tally import distinct_rows

KEY = bytes(range(32))


def test_a_cell_of_any_length_has_the_standard_cmac():
    cells = ["a\0é"[n % 3] * n for n in range(70)] + [str(n) for n in range(CACHED_ROWS)]
    for key in (bytes([n]) * 32 for n in range(4)):  # whose subkeys do and do not carry
        found = cmacs(pa.array(["cut off", *cells])[1:], key)
        for row in (*range(70), len(cells) - 1):
            mac = CMAC(AES(key))
            mac.update(cells[row].encode())
            assert found[row].tobytes() == mac.finalize()


def test_rows_differ_in_their_digests_exactly_when_their_cells_do():
    cells = [None, "", "a", "b", "ab", "a\0"]
    rows = [(first, second) for first in cells for second in cells] * 2
    columns = [pa.array(column) for column in zip(*rows, strict=True)]
    digests = [row.tobytes() for row in keyed_digests(columns, KEY)]
    assert len(set(digests)) == 36 and digests[:36] == digests[36:]
    encoded = keyed_digests([column.dictionary_encode() for column in columns], KEY)
    assert [row.tobytes() for row in encoded] == digests
    assert set(digests).isdisjoint(row.tobytes() for row in keyed_digests(columns, bytes(32)))


def test_tokens_count_their_twins_and_are_found_again():
    values = np.random.default_rng(0).zipf(1.5, 5000)
    tokens, seen = with_occurrences(keyed_digests([pa.array(values)], KEY)), Counter()
    for value, token in zip(values, tokens, strict=True):
        assert int.from_bytes(token[12:].tobytes(), "little") == seen[value]
        seen[value] += 1
    assert find(tokens, tokens[:999:-1]).tolist() == [-1] * 1000 + [*range(3999, -1, -1)]
    assert (find(tokens, tokens[:0]) == -1).all()


def test_distinct_rows_are_numpys_at_any_width():
    random = np.random.default_rng(0)
    for columns, values in ((1, 3), (6, 5), (3, 10**6), (200, 3)):
        codes = random.integers(-1, values, (400, columns), np.int32)[random.integers(0, 400, 900)]
        expected = np.unique(codes, axis=0, return_inverse=True)
        assert all(map(np.array_equal, distinct_rows(codes), expected))
