"""What to protect and how far: the part of a policy that does not depend on files."""

from collections import Counter
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from hideflow.policy.budget import Budget
from hideflow.policy.columns import ColumnRule
from hideflow.policy.funnel import FunnelOptions
from hideflow.policy.isolation import Isolation
from hideflow.policy.mapping import MappingOptions
from hideflow.policy.noise import NoiseOptions
from hideflow.policy.patterns import PatternOptions
from hideflow.policy.reference import Reference
from hideflow.policy.rules import Rules
from hideflow.policy.section import Section
from hideflow.policy.utility import Utility
from hideflow.policy.wide import WideOptions

BASKET_COLUMN = "items"


class Protection(Section):
    id: str | None = None
    person: str | None = None
    release_id: bool | Literal["pseudonym"] = False
    private: list[str] = []
    public: list[str] = []
    keep: list[str] = []
    drop: list[str] = []
    mechanism: Literal["mapping", "funnel", "noise", "rules", "patterns"] = "mapping"
    knowledge: Literal["auto", "joint", "marginal", "none"] = "auto"
    budget: Budget = Field(default=Budget(), validate_default=True)
    columns: dict[str, ColumnRule] = {}
    mapping: MappingOptions = MappingOptions()
    isolation: Isolation = Isolation()
    funnel: FunnelOptions = FunnelOptions()
    noise: NoiseOptions = NoiseOptions()
    rules: Rules | None = None
    patterns: PatternOptions | None = None
    utility: Utility = Utility()
    wide: WideOptions = WideOptions()
    reference: Reference | None = None

    @property
    def has_baskets(self) -> bool:
        return self.mechanism == "rules" and self.public == [BASKET_COLUMN] and not self.keep

    @property
    def optional(self) -> list[str]:
        """The columns that the source may lack, because some regime works without them."""
        return self.private if self.mechanism == "mapping" else []

    @property
    def identifiers(self) -> list[str]:
        return [name for name in (self.id, self.person) if name]

    @property
    def used(self) -> list[str]:
        """Every column that is read: all with a role, except those dropped."""
        return [*self.identifiers, *self.private, *self.public, *self.keep]

    def rule(self, column: str) -> ColumnRule:
        rule = self.columns.get(column, ColumnRule())
        if self.mechanism == "funnel" and column in self.public and rule.kind != "category":
            return rule.model_copy(update={"release": "label"})  # only a range is true of its rows
        return rule

    @model_validator(mode="before")
    @classmethod
    def _reads_baskets_without_roles(cls, settings: Any) -> Any:
        if isinstance(settings, dict) and settings.get("mechanism") == "rules":
            return {"public": [BASKET_COLUMN]} | settings
        return settings

    @field_validator("budget")
    @classmethod
    def _has_a_limit(cls, budget: Budget, info: ValidationInfo) -> Budget:
        if budget.is_empty and info.data.get("mechanism") == "mapping":
            raise ValueError("set leakage, distortion or correlation, such as leakage = 0.05")
        return budget

    @model_validator(mode="after")
    def _suits_its_mechanism(self) -> Self:
        if self.mechanism == "mapping":
            return self
        if getattr(self, self.mechanism) is None:
            raise ValueError(f'mechanism = "{self.mechanism}" needs a [{self.mechanism}] section')
        if self.budget.correlation is not None or self.knowledge in ("marginal", "none"):
            raise ValueError('correlation and that knowledge need mechanism = "mapping"')
        if self.budget.leakage is not None and not self.private:
            raise ValueError("leakage needs at least one column in private")
        if self.wide.reduce is True:
            raise ValueError('[wide] has no effect unless mechanism = "mapping"')
        return self

    @model_validator(mode="after")
    def _has_no_idle_section(self) -> Self:
        for name in sorted({"funnel", "noise", "patterns"} - {self.mechanism}):
            if getattr(self, name) != Protection.model_fields[name].default:
                raise ValueError(f'[{name}] has no effect unless mechanism = "{name}"')
        if self.has_baskets and self.isolation != Isolation():
            raise ValueError("[isolation] is measured on tables, and not on baskets; remove it")
        return self

    @model_validator(mode="after")
    def _suits_its_knowledge(self) -> Self:
        if self.mechanism != "mapping" or self.knowledge in ("marginal", "none"):
            if self.mapping.caps or self.mapping.known:
                raise ValueError(
                    'caps and known need mechanism = "mapping" and knowledge = "joint"'
                )
            if self.reference:
                raise ValueError(
                    '[reference] is for mechanism = "mapping" with knowledge = "joint"'
                )
        if (self.knowledge == "joint" or self.reference) and not self.private:
            raise ValueError("name at least one column in private")
        return self

    @model_validator(mode="after")
    def _has_the_columns_that_its_sections_need(self) -> Self:
        if self.mechanism == "funnel":
            releases = [rule.release for name, rule in self.columns.items() if name in self.public]
            self.funnel.check(self.budget, self.private, releases)
        if self.patterns:
            self.patterns.class_among(self.private, self.keep)
        self.utility.check_target([*self.public, *self.keep])
        return self

    @model_validator(mode="after")
    def _gives_each_column_one_role(self) -> Self:
        if not self.public:
            raise ValueError("name at least one column in public")
        # An id that is not released may be listed under drop as well.
        dropped = [name for name in self.drop if name not in self.identifiers or self.release_id]
        roles = Counter([*self.used, *dropped])
        for name, count in roles.items():
            if count > 1:
                raise ValueError(f"column {name!r} has more than one role; keep only one")
        for name in self.columns:
            if name not in roles:
                raise ValueError(
                    f"[columns.{name}] describes a column with no role; check its spelling"
                )
        for name in self.keep:
            if self.rule(name).release != "representative":
                raise ValueError(f"{name!r} is kept unchanged, so remove its release key")
        if self.release_id and not self.identifiers:
            raise ValueError('release_id needs id = "COLUMN" or person = "COLUMN"')
        return self
