"""Which twins each hidden rule has, noted for the next release as keyed digests of their items."""

from collections.abc import Iterable

import pyarrow as pa

from hideflow.mining.association import Rule
from hideflow.rules.task import Twins
from hideflow.table.noise import Noise

Memo = dict[str, list[str]]


class MemoCodec:
    def __init__(self, names: list[str], noise: Noise) -> None:
        self._names, self._noise = names, noise
        self._items = {digest: item for item, digest in enumerate(self._digests(names))}

    def spell(self, *sides: list[str]) -> str:
        return ">".join(" ".join(sorted(self._digests(side))) for side in sides)

    def write(self, twins: Twins) -> Memo:
        return {self._spell(rule): [*map(self._spell, crowd)] for rule, crowd in twins.items()}

    def read(self, memo: Memo, rules: Iterable[Rule]) -> Twins:
        """A twin is left out once no row has one of its items."""
        return {
            rule: [twin for twin in map(self._parse, memo[self._spell(rule)]) if twin]
            for rule in rules
            if self._spell(rule) in memo
        }

    def _spell(self, rule: Rule) -> str:
        return self.spell(*([self._names[item] for item in side] for side in rule))

    def _digests(self, names: list[str]) -> list[str]:
        return list(self._noise.pseudonyms(pa.array(names, pa.string()), "\0items").to_pylist())

    def _parse(self, text: str) -> Rule | None:
        given, outcome = (
            tuple(sorted(self._items.get(digest, -1) for digest in side.split()))
            for side in text.split(">")
        )
        return None if -1 in given + outcome else Rule(given, outcome)
