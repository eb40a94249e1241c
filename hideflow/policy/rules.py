"""The `[rules]` section. Its items are cell values and secrets, so messages number the rules."""

from fractions import Fraction
from typing import Annotated, Any

from pydantic import ConfigDict, Field, field_validator

from hideflow.policy.section import Section

DEFAULT_K = 5


class SensitiveRule(Section):
    model_config = ConfigDict(serialize_by_alias=True)

    antecedent: list[str] = Field(alias="if")
    consequent: list[str] = Field(alias="then")


class Rules(Section):
    support: Annotated[int, Field(ge=2, lt=2**31)]
    confidence: Annotated[float, Field(gt=0, le=1, strict=True)]
    k: Annotated[int, Field(ge=1, strict=True)] = DEFAULT_K
    item: str = "item"  # the column of items, in a source of id and item pairs
    hide: list[SensitiveRule]

    @property
    def exact_confidence(self) -> Fraction:
        """The decimal as it was written: 0.6 is 3/5."""
        return Fraction(str(self.confidence))

    @field_validator("support", mode="before")
    @classmethod
    def _is_a_count(cls, support: object) -> object:
        if type(support) is not int:
            raise ValueError("give a count of rows, such as 300")
        return support

    @field_validator("hide", mode="before")
    @classmethod
    def _lists_distinct_rules(cls, listed: Any) -> list[dict[str, list[str]]]:
        example = '{ if = ["bread"], then = ["butter"] }'
        if not isinstance(listed, list) or not listed:
            raise ValueError(f"list at least one rule, as in [{example}]")
        rules: list[dict[str, list[str]]] = []
        for number, written in enumerate(listed, 1):
            if not isinstance(written, dict) or set(written) != {"if", "then"}:
                raise ValueError(f"write rule {number} with just if and then, as in {example}")
            rule = {key: _side(written[key], f"{key} of rule {number}") for key in ("if", "then")}
            if set(rule["if"]) & set(rule["then"]):
                raise ValueError(f"rule {number} has an item on both sides; remove one")
            if rule in rules:
                raise ValueError(f"rule {number} repeats rule {rules.index(rule) + 1}; remove it")
            rules.append(rule)
        return rules


def _side(written: object, place: str) -> list[str]:
    """A list of items, or a table of cells such as { sex = "Male" }, which means ["sex=Male"]."""
    values = list(written.values()) if isinstance(written, dict) else written
    if not (isinstance(values, list) and values and all(type(v) in (str, int) for v in values)):
        raise ValueError(f'the {place} must list items as text or whole numbers, as in ["bread"]')
    if isinstance(written, dict):
        return sorted(f"{column}={value}" for column, value in written.items())
    return sorted(set(map(str, values)))
