"""The keys of [read], for commands that take a file and no policy."""

import argparse
import tomllib
from contextlib import suppress
from typing import Any

from hideflow.errors import InputError
from hideflow.policy.parsing import parse
from hideflow.policy.reading import ReadOptions

_LISTS = ("names", "missing")


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--read",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a key of a policy's [read], such as header=false, names=age,sex or encoding=cp1252",
    )


def read_options(options: argparse.Namespace) -> ReadOptions:
    settings: dict[str, Any] = {}
    for setting in options.read:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError("Write --read as KEY=VALUE, such as --read header=false.")
        settings[key.strip()] = _value(key.strip(), text)
    return parse(ReadOptions, settings)


def _value(key: str, text: str) -> object:
    """As in a policy, but the quotes and brackets that a shell would eat may be left out."""
    if key in _LISTS and not text.startswith("["):
        return text.split(",")
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    return text.replace("\\t", "\t")
