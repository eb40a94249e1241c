"""Which columns are mapped, and which of them must change together."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hideflow.arrays import Flags, Floats, Ints
from hideflow.subspaces.diversity import CLUSTERS
from hideflow.subspaces.levels import Levels
from hideflow.subspaces.pairs import pair_gains
from hideflow.subspaces.search import sampled
from hideflow.table.encoded import Encoded
from hideflow.wide.reading import Reading

CLOSE = 0.15  # the share of a column's cumulative entropy that a companion explains
NOTABLE_PAIR = 0.002  # as a share of a secret


@dataclass(frozen=True)
class Choice:
    """Columns are numbered among the table's released ones."""

    mapped: Flags
    links: Ints  # pairs of columns that must change together

    @classmethod
    def none(cls, table: Encoded) -> "Choice":
        return cls(np.zeros(len(table.released), bool), np.zeros((0, 2), np.int64))

    def widened(self, table: Encoded, reading: Reading) -> "Choice":
        """With the columns and pairs that this reader found telling."""
        pairs = reading.pairs[reading.paired >= NOTABLE_PAIR]
        return self.including(table, np.append(np.flatnonzero(reading.told), pairs), pairs)

    def including(self, table: Encoded, columns: Ints, pairs: Ints | None = None) -> "Choice":
        """Their companions come too: left as it is, one would show which rows were changed."""
        kept, mapped = len(table.keep), self.mapped.copy()
        links = np.vstack([self.links, *([] if pairs is None else [pairs])])
        new = np.unique(columns[(columns >= kept) & ~mapped[columns]])
        if len(new):
            links = np.vstack([links, _companions(table, new)])
        mapped[np.append(new, links)] = True
        mapped[:kept] = False
        return Choice(mapped, np.unique(links[(links >= kept).all(axis=1)], axis=0))

    def exceeds(self, other: "Choice") -> bool:
        return bool(self.mapped.sum() > other.mapped.sum()) or len(self.links) > len(other.links)

    def groups(self) -> list[Ints]:
        size = len(self.mapped)
        graph = sparse.csr_array((np.ones(len(self.links)), tuple(self.links.T)), (size, size))
        group_of = connected_components(graph, directed=False)[1]
        return [np.flatnonzero(group_of == group) for group in np.unique(group_of[self.mapped])]


def _companions(table: Encoded, columns: Ints) -> Ints:
    """The pairs in which another column tells much of one of these."""
    order = np.append(columns, np.setdiff1d(np.arange(len(table.released)), columns))
    rows = sampled(table.rows)
    released = [table.released[j] for j in order]
    categorical = np.array([column.numbers is None for column in released])
    values: Floats = np.array(
        [c.codes[rows] if c.numbers is None else c.positions[c.codes[rows]] for c in released],
        float,
    )
    levels = Levels.of(values.T, categorical, CLUSTERS)
    gains = pair_gains(levels, len(columns))[:, : len(columns)]
    # Chance alone explains much of a column whose rows nearly all agree.
    unusual = np.array([len(own) - np.bincount(own).max() for own in levels.codes[: len(columns)]])
    return np.asarray(order[np.argwhere(gains > CLOSE + CLUSTERS / np.maximum(unusual, 1))])
