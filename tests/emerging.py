"""Tables with emerging patterns, and a brute-force miner that shares no code with hideflow's."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pandas as pd

JOBS = {"nurse": "care", "carer": "care", "welder": "trade", "mason": "trade", "clerk": "office"}
TOWNS = {"Ayr": "north", "Elgin": "north", "Hove": "south", "Rye": "south"}
HIERARCHIES = {
    name: [[leaf, group, "*"] for leaf, group in groups.items()]
    for name, groups in {"job": JOBS, "town": TOWNS}.items()
}


def people(rows, seed=0):
    """Welders are nearly all in band "low", and the clerks of Hove in "high"."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "job": rng.choice(list(JOBS), rows),
            "town": rng.choice(list(TOWNS), rows),
            "shift": rng.choice(["day", "night"], rows),
        }
    )
    chance = np.where(frame.job == "welder", 0.02, 0.3)
    chance[(frame.job == "clerk") & (frame.town == "Hove")] = 0.95
    return frame.assign(band=np.where(rng.random(rows) < chance, "high", "low"))


def write_hierarchies(folder, hierarchies=HIERARCHIES):
    for name, paths in hierarchies.items():
        (folder / f"{name}.csv").write_text("".join(";".join(path) + "\n" for path in paths))
    return {name: {"hierarchy": str(folder / f"{name}.csv")} for name in hierarchies}


def brute_force(frame, classes, support, growth, hierarchies=None):
    """Every pattern. With hierarchies, being generalized is an item too, by cell and by row."""
    sizes, counts = Counter(classes), Counter()
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    for (row, group), repeats in Counter(zip(cells, classes, strict=True)).items():
        items = list(zip(frame.columns, row, strict=True))
        if hierarchies is not None:
            flags = [(n, True) for n, v in items if _is_group(v, hierarchies.get(n, []))]
            items += flags + [("row", True)] * bool(flags)
        for length in range(1, len(items) + 1):
            for itemset in combinations(items, length):
                counts[frozenset(itemset), group] += repeats
    return {
        itemset
        for itemset in {itemset for itemset, _ in counts}
        for high, low in permutations(sizes, 2)
        if (share := Fraction(counts[itemset, high], sizes[high])) >= Fraction(str(support))
        and share >= Fraction(str(growth)) * Fraction(counts[itemset, low], sizes[low])
    }


def _is_group(label, paths):
    leaves = {path[0] for path in paths}
    return label == "*" or (label not in leaves and any(label in path for path in paths))


def is_truthful(original, released, hierarchies=HIERARCHIES):
    for name in released:
        paths = {path[0]: path for path in hierarchies.get(name, [])}
        for true, shown in zip(original[name].fillna(""), released[name].fillna(""), strict=True):
            if shown not in [true, *paths.get(true, []), "*"]:
                return False
    return True
