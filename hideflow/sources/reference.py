"""Reading a policy's reference sample."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from hideflow.errors import InputError
from hideflow.policy.file import Policy
from hideflow.policy.protection import Protection
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted
from hideflow.sources import snapshot


def wanted_of_reference(protection: Protection) -> Wanted:
    """It needs the private and released columns. It may lack the ids and the dropped ones."""
    wanted = Wanted.of(protection)
    return wanted.model_copy(update={"optional": [*protection.identifiers, *protection.drop]})


def load_reference(
    source: Path, options: ReadOptions, wanted: Wanted, scratch: Path | None = None
) -> pa.Table:
    with about_the_reference():
        return snapshot.load(source, options, wanted, scratch).table


@contextmanager
def about_the_reference() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the reference sample: {error}") from None


def with_reference(policy: Policy) -> Policy:
    """With the sample read from its file, for commands that use no workspace."""
    if (reference := policy.reference) is None:
        return policy
    options = reference.options(policy.read)
    cells = load_reference(reference.source, options, wanted_of_reference(policy))
    return policy.model_copy(update={"reference": reference.holding(cells, reference.source)})
