"""What the trail records of a source, and whether the source still matches it."""

import hashlib
from pathlib import Path

from hideflow.policy.location import is_database, require_parts
from hideflow.policy.reading import ReadOptions
from hideflow.workspace.store import file_sha256

UNORDERED = "source, in any order"  # the artifact by which a draft knows a database's rows


def parts_sha256(parts: list[Path]) -> str:
    """One file's own digest; for several, that of their digests, one on each line."""
    digests = [file_sha256(part) for part in parts]
    listing = "".join(f"{digest}\n" for digest in digests)
    return digests[0] if len(parts) == 1 else hashlib.sha256(listing.encode()).hexdigest()


def current_sha256(source: Path, options: ReadOptions) -> str:
    """A database is read again, and may give its rows in another order."""
    if not is_database(source):
        return parts_sha256(require_parts(source))
    from hideflow.sources.extract import digests_of  # slow to import

    return digests_of(source, options).unordered_sha256
