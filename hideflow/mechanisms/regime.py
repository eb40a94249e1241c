"""Which of the paper's problems fits what the steward knows, and can honour the budget."""

from collections.abc import Iterator
from typing import Literal

import pyarrow as pa
from pydantic import BaseModel

from hideflow.errors import InputError
from hideflow.policy.protection import Protection
from hideflow.table.declared import undeclared
from hideflow.table.encoded import MIN_ROWS

Name = Literal["joint", "marginal", "none"]
BY_PREFERENCE: list[Name] = ["joint", "marginal", "none"]


class Regime(BaseModel):
    name: Name
    reason: str
    from_reference: bool = False  # P(S|X) comes from the reference sample
    reduced: bool = False  # only the columns that bear on a secret are mapped

    @property
    def method(self) -> str:
        """As the ledger knows it. Only a "joint" release can be audited together with others."""
        return "reference" if self.from_reference else "reduced" if self.reduced else self.name


def choose_regime(protection: Protection, cells: pa.Table) -> Regime | None:
    """The one that uses the most knowledge. Only the mapping mechanism has regimes."""
    if protection.mechanism != "mapping":
        return None
    present = [name for name in protection.private if name in cells.column_names]
    if protection.reference and present:
        raise InputError(
            f"The source holds the private column {present[0]!r}, so [reference] has no use. "
            "Remove the section, or remove the private columns from the source."
        )
    if protection.reference and protection.budget.correlation is not None:
        raise InputError(
            "[reference] has no use under a correlation budget, which covers every secret. Remove "
            "the section, or set leakage instead."
        )
    asked, absent = protection.knowledge, [n for n in protection.private if n not in present]
    if asked == "auto" and present and absent:
        raise InputError(
            f"The source holds the private column {present[0]!r}, but lacks {absent[0]!r}. Restore "
            'or correct it. To protect both without seeing them, set knowledge = "marginal" or '
            '"none".'
        )
    passed_over: list[str] = []
    for name in BY_PREFERENCE if asked == "auto" else [asked]:
        if obstacle := next(_obstacles(name, protection, cells), None):
            passed_over.append(f'knowledge = "{name}" {obstacle}.')
            continue
        reason = _grounds(name, protection, cells) if asked == "auto" else "The policy asks for it."
        reducible = name == "joint" and protection.reference is None
        if protection.wide.reduce is True and not reducible:
            raise InputError(
                "[wide] reduce = true needs the private columns in the source, and the regime "
                '"joint". Remove it.'
            )
        return Regime(
            reduced=reducible and protection.wide.applies(len(protection.public)),
            name=name,
            reason=" ".join([reason, *passed_over]),
            from_reference=name == "joint" and protection.reference is not None,
        )
    raise InputError(" ".join(["No regime fits this policy."] * (asked == "auto") + passed_over))


def _grounds(name: Name, protection: Protection, cells: pa.Table) -> str:
    rows = cells.num_rows
    if name == "none":
        return "The policy declares every public column's domain, and nothing more can be used."
    if name == "marginal":
        return f"The table's {rows:,} rows let P(X) be estimated."
    where = "table"
    if protection.reference:
        where, rows = "reference sample", protection.reference.cells.num_rows
    return f"The private columns are in the {where}, whose {rows:,} rows show what gives them away."


def _obstacles(name: Name, protection: Protection, cells: pa.Table) -> Iterator[str]:
    budget, reference = protection.budget, protection.reference
    if name == "joint":
        absent = [column for column in protection.private if column not in cells.column_names]
        if not protection.private:
            yield "needs a column in private"
        if absent and not reference:
            yield f"needs {absent[0]!r} in the source, or in a [reference] sample"
        if budget.correlation is not None:
            yield "limits leakage, and cannot keep to a correlation budget"
        if reference and reference.cells.num_rows < MIN_ROWS:
            yield _too_few("reference sample", reference.cells.num_rows)
    if name == "marginal" and budget.leakage is not None:
        yield "limits correlation, and cannot keep to a leakage budget"
    if name != "none" and cells.num_rows < MIN_ROWS:
        yield _too_few("table", cells.num_rows)
    if name != "joint" and protection.keep:
        yield (
            f"cannot keep {protection.keep[0]!r} unchanged, which could give a secret away whole: "
            "move it to public or drop"
        )
    if name != "joint" and protection.mapping.solver in ("descent", "cvxpy"):
        yield "has solvers of its own: remove [mapping] solver"
    if name != "joint" or reference:
        yield from (
            f"cannot honour {key} unless the source holds the private columns and the regime is "
            '"joint": remove it'
            for key in _needing_secrets(protection)
        )
    if name == "none" and (columns := undeclared(protection)):
        yield (
            f"needs the values of {', '.join(map(repr, columns))} from the policy: under "
            "[columns], give each a domain if it is a category, or else a list of bin edges and no "
            'release = "draw"'
        )


def _too_few(what: str, rows: int) -> str:
    return f"needs at least {MIN_ROWS} rows, and the {what} has {rows:,}, too few to estimate from"


def _needing_secrets(protection: Protection) -> list[str]:
    """The settings whose effect only an attack on the released rows' own secrets can measure."""
    settings = {
        "release_id = true": protection.release_id is True,
        "release_id with person": protection.release_id and protection.person,
        "[budget] edits": protection.budget.edits,
        "[mapping] caps": protection.mapping.caps,
        "[mapping] known": protection.mapping.known,
        "[isolation] group": protection.isolation.group > 1,
    }
    return [key for key, is_set in settings.items() if is_set]
