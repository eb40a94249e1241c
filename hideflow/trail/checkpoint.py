"""Checkpoints: the number and digest of an entry, which fix the whole trail up to it."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hideflow.errors import InputError
from hideflow.text import require_file
from hideflow.workspace.seal import public_key, seal

_STAMP = ("signature", "key", "checkpoint")


@dataclass(frozen=True)
class Checkpoint:
    number: int
    sha256: str

    def __str__(self) -> str:
        return f"{self.number}:{self.sha256}"

    @classmethod
    def of(cls, number: int, sealed: bytes) -> Self:
        return cls(number, hashlib.sha256(sealed).hexdigest())

    @classmethod
    def read(cls, given: str) -> Self:
        """From its own text, or from the manifest or bundle at this path."""
        form = r"([1-9]\d*):([0-9a-f]{64})"
        if not (parts := re.fullmatch(form, given)):
            parts = re.fullmatch(form, str(heading(Path(given))["checkpoint"]))
        if not parts:
            raise InputError(f"The checkpoint in {given} is damaged. Use another copy.")
        return cls(int(parts[1]), parts[2])


def heading(file: Path) -> dict[str, Any]:
    """A manifest, or the first line of a bundle."""
    require_file(file)
    try:
        content, _ = json.JSONDecoder().raw_decode(file.read_text(encoding="utf-8"))
    except ValueError:
        content = None
    if not isinstance(content, dict) or "checkpoint" not in content:
        raise InputError(f"{file} is not a manifest or an evidence bundle, or it is damaged.")
    if content.get("format") != 1:
        raise InputError(f"A newer hideflow made {file}, or it is damaged. Upgrade hideflow.")
    return content


def stamp(
    content: dict[str, Any], checkpoint: Checkpoint, secret: bytes, indent: int | None = None
) -> bytes:
    """The content with a checkpoint, signed."""
    stamped = _unstamped(content) | {"checkpoint": str(checkpoint), "key": public_key(secret)}
    return seal(json.dumps(stamped, indent=indent, ensure_ascii=False).encode() + b"\n", secret)


def manifest_sha256(file: Path) -> str:
    """A manifest holds its entry's digest, so the entry holds the digest of all but the stamp."""
    try:
        content = _unstamped(json.loads(file.read_bytes()))
    except (ValueError, AttributeError):
        return "unreadable"
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _unstamped(content: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in content.items() if name not in _STAMP}
