"""The isolation attack. The attacker has the release, and knows the support s and confidence c.

Hiding with little change leaves a rule just under the thresholds, in the cloak zone: strong at
s − 1 and c − 1/s, but not at s and c. The attacker lists that zone, ranks it, and names a rule.
From Jiacheng Wang, "K-anonymous algorithm in protecting privacy in social communication networks".

A sensitive rule is a secret, and its counts would identify it, so findings only give its number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from hideflow.attacks.results import Audit
from hideflow.guarantee import Check, Exhibit
from hideflow.mining.association import Rule, Thresholds
from hideflow.mining.transactions import Transactions
from hideflow.policy.rules import Rules
from hideflow.rules.catalog import Catalog, itemize
from hideflow.rules.respelling import strong_once_tidied
from hideflow.rules.rows import Rows
from hideflow.rules.zone import Survey
from hideflow.sources.baskets import COLUMN
from hideflow.table.job import Job

SPELLING = "Check its spelling with `hideflow rules`; in a table, an item is column=value."


def probe(job: Job, shown: pa.Table, audit: Audit) -> None:
    """The rules mechanism runs the attack itself, as it knows what earlier releases hid."""
    if job.protection.rules and job.protection.mechanism != "rules":
        checks, exhibits = isolation_attack(job.cells, shown, job.protection.rules)
        audit.checks += checks
        audit.exhibits += exhibits


def isolation_attack(
    original: pa.Table, released: pa.Table, section: Rules, *, baskets: bool = False
) -> tuple[list[Check], list[Exhibit]]:
    """Attack a release made in any way. Its rows may be in any order, and of any number."""
    attack = Isolation.of(original, released, section, None if baskets else released.column_names)
    rankings = [attack.survey.odds(), *attack.survey.rankings.values()]
    checks = [
        *_known_items(original, section, baskets),
        *attack.checks(),
        attack.chance_check(max(odds.itemset for odds in rankings), "items"),
    ]
    return checks, attack.exhibits()


@dataclass(frozen=True)
class Isolation:
    section: Rules
    catalog: Catalog
    original: Transactions
    released: Transactions
    sensitive: dict[Rule, int]  # without those that have an item that no row holds
    survey: Survey

    @classmethod
    def of(
        cls, original: pa.Table, released: pa.Table, section: Rules, columns: Sequence[str] | None
    ) -> "Isolation":
        catalog, (before, after) = itemize([original, released], columns)
        sensitive = catalog.sensitive(section)
        limits = Thresholds(section.support, section.exact_confidence)
        return cls(section, catalog, before, after, sensitive, Survey(after, limits, [*sensitive]))

    def checks(self) -> list[Check]:
        shown = [n for rule, n in self.sensitive.items() if self.survey.strong.among([rule]).any()]
        checks = [
            check(
                "rules hidden",
                not shown,
                "Mining the file again finds no sensitive rule.",
                f"Mining the file still finds {numbered(shown)}.",
            )
        ]
        tidied = strong_once_tidied(
            self.catalog, self.released, self.sensitive, self.survey.thresholds
        )
        if respelt := [self.sensitive[r] for r in tidied if self.sensitive[r] not in shown]:
            reason = (
                f"A recipient who tidies the items finds {numbered(respelt)}: some differ only in "
                "case, blanks, quotes or a final .0, or have a delimiter in them. Spell each item "
                "one way, or set [read] delimiter."
            )
            checks.append(Check(name="item spellings", verdict="inconclusive", reason=reason))
        if self.catalog.columns is None and (width := self.original.width):
            marked = int((self.released.lengths != width).sum())
            checks.append(
                check(
                    "row lengths",
                    not marked,
                    "Every row is as long as before, so its length gives nothing away.",
                    f"All rows had one length, so the {marked:,} of another are marked as changed.",
                )
            )
        return checks

    def chance_check(self, chance: float, named: str = "") -> Check:
        k, size = self.section.k, self.survey.odds().itemsets
        what = f"the {named} of a hidden rule" if named else "a hidden rule"
        found = (
            f"The cloak zone holds {size:,} itemset{'s' * (size != 1)}, and the best ranking of it "
            f"names {what} with a chance of {chance:.1%} (measured)"
        )
        return check(
            "isolation",
            chance <= 1 / k,
            f"{found}, within 1 in {k}." if k > 1 else f"{found}; k = 1 sets no limit.",
            f"{found}, which is over 1 in {k}.",
        )

    def exhibits(self) -> list[Exhibit]:
        survey, section = self.survey, self.section
        effects, zone = survey.side_effects(self.original), survey.odds()
        rankings = {"None": zone, **survey.rankings}
        places = {number: self._place(rule) for rule, number in self.sensitive.items()}
        rules = Exhibit(
            title="Sensitive rules",
            basis="measured",
            text=[
                f"The file was mined at a support of {section.support:,} and a confidence of "
                f"{section.confidence:g}. Of the original's {effects.strong:,} other strong rules, "
                f"{effects.lost:,} are lost. Ghost rules, which the original lacks: "
                f"{effects.ghosts:,}."
            ],
            header=["Rule", "In the file", "Itemsets with the same sizes and counts"],
            rows=[
                [f"Rule {number}", *places.get(number, ["Hidden: an item is not in the file", "-"])]
                for number in range(1, len(section.hide) + 1)
            ],
        )
        attack = Exhibit(
            title="The isolation attack",
            basis="measured",
            text=[
                f"The cloak zone holds {len(survey.zone):,} rules in {zone.itemsets:,} itemsets. "
                "The attacker ranks them, and picks among those that tie for first place.",
                "A rule of three or more items shares them with other rules, and a ranking may "
                "pick one of those. The last column counts that as a success too.",
            ],
            header=["Ranking", "Itemsets tied", "Names a hidden rule", "Names its items"],
            rows=[
                [name, f"{odds.itemsets:,}", f"{odds.rule:.1%}", f"{odds.itemset:.1%}"]
                for name, odds in rankings.items()
            ],
        )
        return [rules, attack]

    def _place(self, rule: Rule) -> list[str]:
        if self.survey.strong.among([rule]).any():
            return ["Strong: not hidden", "-"]
        joint, given, _ = self._original_rows.counts(rule)
        state = "Hidden" if self.survey.thresholds.strong(joint, given) else "Weak in the original"
        if (twins := self.survey.twins(rule)) is None:
            return [f"{state}, below the cloak zone", "-"]
        return [f"{state}, in the cloak zone", f"{twins.itemsets:,}"]

    @cached_property
    def _original_rows(self) -> Rows:
        return Rows(self.original)


def check(name: str, passed: bool, success: str, failure: str) -> Check:
    return Check(
        name=name, verdict="pass" if passed else "fail", reason=success if passed else failure
    )


def numbered(numbers: Sequence[int]) -> str:
    return f"rule{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"


def _known_items(original: pa.Table, section: Rules, baskets: bool) -> list[Check]:
    """A misspelt rule would count as hidden, whatever became of the one that was meant."""
    items = [item for rule in section.hide for item in (*rule.antecedent, *rule.consequent)]
    columns = [c for c in original.column_names if any(i.startswith(f"{c}=") for i in items)]
    known = itemize([original], None if baskets else columns or [COLUMN])[0].sensitive(section)
    if unknown := sorted(set(range(1, len(section.hide) + 1)) - set(known.values())):
        reason = f"No row of the original has one of the items of {numbered(unknown)}. {SPELLING}"
        return [Check(name="rule items", verdict="inconclusive", reason=reason)]
    return []
