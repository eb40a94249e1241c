"""The two secrets. Each is made once, and the workspace remembers which it was."""

import hmac
import json
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from hideflow.errors import InputError
from hideflow.workspace import durable
from hideflow.workspace.seal import public_key
from hideflow.workspace.settings import FORMAT, Settings

KEY_BYTES = 32
NOISE, SIGNING, NEW_SIGNING = (f"HIDEFLOW_{n}_KEY" for n in ("NOISE", "SIGNING", "NEW_SIGNING"))


class Keys:
    """A key in the environment takes precedence, and is never written to the disk."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self._noise_file = folder / "noise.json"

    @property
    def first_signer(self) -> str | None:
        """The public key of the trail's first entry."""
        public: str | None = self._settings.get("first_signer")
        return public

    def set_up(self, *, used: bool) -> None:
        if self._settings.get("noise_check") is None:
            if not (used or _given(NOISE) or self._noise_file.exists()):
                _save(self._noise_file, secrets.token_bytes(KEY_BYTES))
            self._settings.set("noise_check", _check_value(self.noise()))
        if self.first_signer is None:
            given = _given(SIGNING)
            self._settings.set("first_signer", public_key(given) if given else self._new_signer())
        self.noise()

    def noise(self) -> bytes:
        key = _given(NOISE) or _load(self._noise_file)
        if key and self._settings.get("noise_check") in (None, _check_value(key)):
            return key
        raise InputError(
            f"{_fault('noise', key, NOISE, self._noise_file)} A new key would draw the same "
            "records again, and recipients could combine the draws."
        )

    def signing(self, public: str | None) -> bytes:
        if (new := _given(NEW_SIGNING)) and public_key(new) == public:
            return new
        file = self._signing_file(public)
        key = _given(SIGNING) or _load(file)
        if key and public_key(key) == public:
            return key
        raise InputError(f"{_fault('signing', key, SIGNING, file)} Its public key is {public}.")

    def successor(self, current: str | None) -> str:
        """The public half of a new signing key, which is in the environment or else on the disk."""
        if (given := _given(NEW_SIGNING)) and public_key(given) != current:
            return public_key(given)
        if given or _given(SIGNING):
            raise InputError(
                f"Put a new key in {NEW_SIGNING} to rotate, and move it to {SIGNING} afterwards."
            )
        return self._new_signer()

    def retire(self, public: str) -> None:
        self._signing_file(public).unlink(missing_ok=True)

    def _new_signer(self) -> str:
        key = secrets.token_bytes(KEY_BYTES)
        _save(self._signing_file(public_key(key)), key)
        return public_key(key)

    def _signing_file(self, public: str | None) -> Path:
        return self._folder / f"signing-{public!s:.16}.json"


def _given(variable: str) -> bytes | None:
    if not (text := os.environ.get(variable, "").strip()):
        return None
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise InputError(f"{variable} must be 64 hex digits, as `openssl rand -hex 32` prints.")
    return bytes.fromhex(text)


def _load(file: Path) -> bytes | None:
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        key = bytes.fromhex(json.loads(file.read_bytes())["key"])
        if len(key) == KEY_BYTES:
            return key
    return None


def _save(file: Path, key: bytes) -> None:
    durable.write(file, json.dumps({"format": FORMAT, "key": key.hex()}).encode())


def _check_value(key: bytes) -> str:
    return hmac.digest(key, b"hideflow check value", "sha256").hex()


def _fault(purpose: str, key: bytes | None, variable: str, file: Path) -> str:
    if key is None:
        return (
            f"The {purpose} key {file} is missing or damaged. "
            f"Restore it from a backup, or set {variable}."
        )
    origin = variable if _given(variable) else file
    return f"The {purpose} key in {origin} is not this workspace's. Supply the right one."
