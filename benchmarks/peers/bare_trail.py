"""The least that a program can do with a trail: `read` it, or `check` it with its files."""

import hashlib
import json
import sys
from pathlib import Path


def read(workspace):
    for file in (workspace / "trail").iterdir():
        file.read_bytes()


def check(workspace):
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    key = json.loads((workspace / "trail/00000001.json").read_bytes())["key"]
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    for file in (workspace / "trail").iterdir():
        sealed = file.read_bytes()
        public.verify(bytes.fromhex(sealed[14:142].decode()), sealed[144:])
        hashlib.sha256(sealed)
    for file in [*workspace.glob("steward/*/*/*"), *workspace.glob("releases/*/*/*")]:
        hashlib.sha256(file.read_bytes())


if __name__ == "__main__":
    {"read": read, "check": check}[sys.argv[1]](Path(sys.argv[2]))
