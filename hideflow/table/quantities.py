"""Which untyped public columns the noise mechanism takes for numbers."""

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.policy.protection import ColumnRule, Protection
from hideflow.policy.roles import presumed_numbers
from hideflow.sources.values import as_text, try_numbers, type_advice

ZERO_PADDED = r"^0\d+$"


def public_rule(protection: Protection, name: str, cells: pa.Array) -> ColumnRule:
    """Noise is for numbers, so it needs no type for them. A code such as 00123 is none."""
    rule = protection.rule(name)
    if not presumed_numbers(protection.model_copy(update={"public": [name]})):
        return rule
    unreadable, present = try_numbers(cells, "number")[1], len(cells) - cells.null_count
    padded = pc.any(pc.match_substring_regex(as_text(cells), ZERO_PADDED)).as_py()
    if padded or 2 * unreadable.sum() >= present:
        return rule
    if unreadable.any():  # as a category, it could leave with no noise at all
        raise InputError(
            f"Column {name!r} holds mostly numbers, but row {unreadable.argmax() + 1} is not one. "
            f'{type_advice("number")} If they are codes, set type = "category" in [columns.{name}].'
        )
    return rule.model_copy(update={"type": "number"})
