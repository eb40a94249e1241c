"""SD1 to SD7: clusters in random subspaces, and outliers that no single column shows.

The sizes are those of "A Privacy Engineering Framework for Big Data", by Pal, Chen and Golubchik,
which gives no more of the recipe than that.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

DIMENSIONS = {"SD1": 20, "SD2": 40, "SD3": 60, "SD4": 100, "SD5": 120, "SD6": 1000, "SD7": 2000}
ROWS, OUTLIERS, PRIVATE = 6000, 100, 5
CLUSTERED = 0.8  # of the columns; the others are uniform noise
SPREAD = 0.03


@dataclass(frozen=True)
class Synthetic:
    values: np.ndarray
    subspaces: list  # each one's columns
    clusters: list  # for each subspace, each row's cluster, or -1 for an outlier

    @property
    def outliers(self):
        return (np.array(self.clusters) < 0).any(axis=0)

    def with_secrets(self):
        """A frame in which a column of each of five subspaces is private, as high or low."""
        frame = pd.DataFrame(self.values.round(4)).add_prefix("x")
        private = [f"x{columns[0]}" for columns in self.subspaces[:PRIVATE]]
        halves = {name: np.where(frame[name] > 0.5, "high", "low") for name in private}
        return frame.assign(**halves), private


def generate(name, seed=0, rows=ROWS):
    count = DIMENSIONS[name]
    random = np.random.default_rng([seed, count])
    values, free = random.random((rows, count)), random.permutation(count)[: int(CLUSTERED * count)]
    subspaces, clusters = [], []
    while len(free) >= 2:
        columns, free = np.split(free, [random.integers(2, 11)])
        kinds = random.integers(3, 7)
        slots = (np.arange(kinds) + 0.5) / kinds + random.normal(0, 0.02, (len(columns), kinds))
        members = random.integers(kinds, size=rows)
        values[:, columns] = random.normal(random.permuted(slots, axis=1).T[members], SPREAD)
        subspaces.append(columns)
        clusters.append(members)
    for row in random.permutation(rows)[:OUTLIERS]:
        place = random.integers(len(subspaces))
        columns, members = subspaces[place], clusters[place]
        # Half of its cells come from a row of another cluster, so each is ordinary by itself.
        donor = random.choice(np.flatnonzero((members >= 0) & (members != members[row])))
        taken = random.permutation(columns)[: len(columns) // 2]
        values[row, taken], members[row] = values[donor, taken], -1
    return Synthetic(values, subspaces, clusters)
