"""Signed JSON objects. The signature comes first and covers the exact bytes after it."""

import json
import re

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_SEALED = re.compile(rb'\{"signature":"([0-9a-f]{128})",(.*)', re.DOTALL)


def public_key(secret: bytes) -> str:
    return Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw().hex()


def seal(document: bytes, secret: bytes) -> bytes:
    """Sign a JSON object whose `key` is this secret's public key."""
    rest = document.removeprefix(b"{")
    signature = Ed25519PrivateKey.from_private_bytes(secret).sign(rest)
    return b'{"signature":"%s",%s' % (signature.hex().encode(), rest)


def signer(sealed: bytes) -> str | None:
    """The public key that signed these very bytes, if one did."""
    if not (parts := _SEALED.fullmatch(sealed)):
        return None
    try:
        key: str = json.loads(sealed)["key"]
        signature = bytes.fromhex(parts[1].decode())
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, parts[2])
    except (InvalidSignature, ValueError, LookupError, TypeError):
        return None
    return key
