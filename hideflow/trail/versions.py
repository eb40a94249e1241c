"""The software that a run used."""

import functools
import hashlib
import os
import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from hideflow.workspace.store import file_sha256


def versions() -> dict[str, str]:
    found = {
        "hideflow": metadata.version("hideflow"),
        "hideflow source": source_sha256(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    for requirement in metadata.requires("hideflow") or []:
        name = re.split(r"[^\w.-]", requirement)[0]
        if "extra ==" not in requirement:
            with suppress(metadata.PackageNotFoundError):  # it is for another platform
                found[name] = metadata.version(name)
    return found


def changes_since(recorded: dict[str, str]) -> list[str]:
    current = versions()
    return [
        f"{name} was {recorded.get(name, 'absent'):.20}, and is {current.get(name, 'absent'):.20}"
        for name in recorded | current
        if recorded.get(name) != current.get(name)
    ]


@functools.cache
def source_sha256() -> str:
    # In a checkout, flows, tasks and sql are links.
    tree = os.walk(Path(__file__).parents[1], followlinks=True)
    files = sorted(Path(folder, name) for folder, _, names in tree for name in names)
    digests = [file_sha256(file) for file in files if file.suffix in (".py", ".sql")]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
