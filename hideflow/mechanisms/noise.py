"""Secret noise: a pseudorandom function of the key and the record, never of its private values."""

import hashlib
import hmac

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from hideflow.arrays import Floats, Ints
from hideflow.sources.values import as_text
from hideflow.table.encoded import Encoded

DIGEST_BYTES = 12


class Noise:
    """Each record has a 16-byte token: a keyed digest of its id, or else of its released columns'
    original cells, then its occurrence number. AES turns a token into the record's draws.
    """

    def __init__(self, table: Encoded, key: bytes) -> None:
        self._key = key
        by_name = sorted(table.released, key=lambda column: column.name)
        columns = [column.cells for column in by_name] if table.ids is None else [table.ids]
        identities = _joined(columns).dictionary_encode()
        secret = self._subkey("record")
        digests = b"".join(
            hashlib.blake2b(identity.encode(), key=secret, digest_size=DIGEST_BYTES).digest()
            for identity in identities.dictionary.to_pylist()
        )
        groups = identities.indices.to_numpy().astype(np.int64)
        occurrences = _occurrences(groups).astype("<u4")[:, None].view(np.uint8)
        by_group = np.frombuffer(digests, np.uint8).reshape(-1, DIGEST_BYTES)
        self.tokens: NDArray[np.uint8] = np.hstack([by_group[groups], occurrences])

    def uniforms(self, purpose: str) -> Floats:
        """A number in [0, 1) for each record, independent of those for any other purpose."""
        return np.asarray((self._blocks(purpose)[:, 0] >> np.uint64(11)) / 2**53)

    def order(self) -> Ints:
        """The source row of each released row."""
        return np.argsort(self._blocks("order")[:, 0], kind="stable")

    def pseudonyms(self) -> pa.Array:
        digits = self._blocks("pseudonym").tobytes().hex().encode()
        return pa.array(np.frombuffer(digits, "S32")).cast(pa.string())

    def _blocks(self, purpose: str) -> NDArray[np.uint64]:
        cipher = Cipher(algorithms.AES(self._subkey(purpose)), modes.ECB()).encryptor()
        return np.frombuffer(cipher.update(self.tokens.tobytes()), "<u8").reshape(-1, 2)

    def _subkey(self, purpose: str) -> bytes:
        return hmac.digest(self._key, f"hideflow {purpose}".encode(), "sha256")


def _joined(columns: list[pa.Array]) -> pa.Array:
    """One text for each row. Lengths keep cells apart, and missing apart from empty."""
    parts = []
    for text in map(as_text, columns):
        parts += [pc.binary_length(text).cast(pa.string()), text]
    return pc.binary_join_element_wise(*parts, ":", null_handling="replace")


def _occurrences(groups: Ints) -> Ints:
    counts = np.bincount(groups)
    occurrences = np.empty_like(groups)
    within = np.arange(len(groups)) - np.repeat(np.cumsum(counts) - counts, counts)
    occurrences[np.argsort(groups, kind="stable")] = within
    return occurrences
