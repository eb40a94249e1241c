"""Signed JSON objects. The signature comes first and covers the exact bytes after it."""

import json
import re

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_SIGNATURE = re.compile(rb'\{"signature":"([0-9a-f]{128})",')


def public_key(secret: bytes) -> str:
    return Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw().hex()


def seal(document: bytes, secret: bytes) -> bytes:
    """Sign a JSON object whose `key` is this secret's public key."""
    rest = document.removeprefix(b"{")
    signature = Ed25519PrivateKey.from_private_bytes(secret).sign(rest)
    return b'{"signature":"%s",%s' % (signature.hex().encode(), rest)


def is_signed(sealed: bytes, key: str) -> bool:
    """Whether this public key signed these very bytes."""
    if not (signed := _SIGNATURE.match(sealed)):
        return False
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        public.verify(bytes.fromhex(signed[1].decode()), sealed[signed.end() :])
    except (InvalidSignature, ValueError):
        return False
    return True


def signer(sealed: bytes) -> str | None:
    """The public key that the object names, if it signed these very bytes."""
    try:
        key: str = json.loads(sealed)["key"]
        return key if is_signed(sealed, key) else None
    except (ValueError, LookupError, TypeError):
        return None
