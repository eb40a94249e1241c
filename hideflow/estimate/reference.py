"""P(S|X) for a table that lacks S, from a reference sample that has it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags, Floats, Ints
from hideflow.errors import InputError
from hideflow.estimate.batch import telling_apart
from hideflow.estimate.conditional import Estimate
from hideflow.policy.protection import Protection
from hideflow.sources.values import as_text
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded, encode

MOST_RATIO = 5.0  # of the source's density to the sample's, for the sample to speak for a row
LEVELLED = 0.98  # the share of the source's rows whose density a subsample matches


def cut_like(protection: Protection, columns: list[Column]) -> Protection:
    """With the bins of these columns fixed."""
    rules = {c.name: c.rule.with_edges(c.edges.tolist()) for c in columns if c.edges is not None}
    return protection.model_copy(update={"columns": protection.columns | rules})


@dataclass(frozen=True)
class Pooled:
    """The source's rows and the sample's, in one set of codes and tuples."""

    source: Encoded
    protection: Protection

    @cached_property
    def settings(self) -> Protection:
        """For the sample as a table in its own right, cut into the source's bins."""
        protection, names = cut_like(self.protection, self.source.public), self.cells.column_names
        return protection.model_copy(
            update={
                "id": None,
                "person": protection.person if protection.person in names else None,
                "release_id": False,
                "reference": None,
            }
        )

    @property
    def cells(self) -> pa.Table:
        assert self.protection.reference
        return self.protection.reference.cells

    @cached_property
    def own(self) -> Encoded:
        try:
            return encode(self.cells, self.settings)
        except InputError as error:
            raise InputError(f"In the reference sample: {error}") from None

    @cached_property
    def both(self) -> Encoded:
        """The source's rows, and then the sample's."""
        stacked = {
            column.name: pa.concat_arrays([as_text(column.cells), as_text(self.cells[column.name])])
            for column in self.source.released
        }
        return encode(pa.table(stacked), self.settings.model_copy(update={"person": None}))

    @cached_property
    def sample(self) -> Encoded:
        """The sample's rows among all the tuples, so that a model of it speaks of each."""
        own, both, rest = self.own, self.both, slice(self.source.rows, None)

        def cut(columns: list[Column]) -> list[Column]:
            return [replace(column, codes=column.codes[rest]) for column in columns]

        return replace(
            own,
            keep=cut(both.keep),
            public=cut(both.public),
            tuples=both.tuples,
            symbols=both.symbols[rest],
        )

    def estimate_for(self, table: Encoded, symbols: Ints, whole: Estimate) -> Estimate:
        """For the tuples of a table whose rows have these pooled symbols."""
        places = symbols[np.unique(table.symbols, return_index=True)[1]]
        parts = whole.chances[places], whole.errors[:, places], whole.reliance[places]
        return _Borrowed(*parts, whole, self.sample, places)

    def shift(self) -> tuple[Flags, Flags]:
        """Sample rows that together look like the source, and source rows unlike any of them."""
        both, rows = self.both, self.source.rows
        chances = telling_apart(both, np.arange(both.rows) < rows)
        ratios = (chances / np.maximum(1 - chances, 1e-9) * self.sample.rows / rows)[both.symbols]
        unlike = ratios[:rows] > MOST_RATIO
        for column in both.released:
            unlike |= ~np.isin(column.codes[:rows], column.codes[rows:])
        level = min(np.quantile(ratios[:rows], LEVELLED), MOST_RATIO)
        # The seed hides nothing, as no sample row is released.
        return np.random.default_rng(0).random(self.sample.rows) * level < ratios[rows:], unlike


@dataclass(frozen=True)
class _Borrowed(Estimate):
    whole: Estimate
    sample: Encoded
    places: Ints

    def scenarios(self, table: Encoded, count: int) -> list[Floats]:
        return [chances[self.places] for chances in self.whole.scenarios(self.sample, count)]
