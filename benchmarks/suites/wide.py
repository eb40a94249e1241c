"""Wide tables: the subspace search, and `protect` with reduction, on generated tables.

SD4 has 6,000 rows of 100 columns, and SD6 of 1,000. ENCLUS and HiCS are our own implementations.
The search and the audit read every pair of columns, so they may grow with the square. The releases
have five private columns and a budget of 0.05.
"""

import hashlib

import pandas as pd

from benchmarks.harness import HIDEFLOW, Call, Command, Comparison
from benchmarks.rivals import subspaces as rivals
from benchmarks.synthetic import DIMENSIONS, ROWS, generate
from hideflow import protect
from hideflow.errors import HideflowError
from hideflow.subspaces.search import search

KEY = hashlib.sha256(b"benchmark").digest()


def searched(timed, name, method):
    values = generate(name, seed=1).values
    search(values[:200, :20])
    return {"subspaces": len(timed(search, values, method=method))}


def rival(timed, name, measure):
    values = generate(name, seed=1).values
    timed(lambda: rivals.levelwise(getattr(rivals, measure)(values), values.shape[1]))


def released(timed, name, rows=None, reduce=True):
    frame, private = generate(name, seed=1, rows=rows or ROWS).with_secrets()

    def release():
        try:
            return protect(frame, private=private, leakage=0.05, key=KEY, wide={"reduce": reduce})
        except HideflowError as error:
            if reduce:
                raise
            return error

    if isinstance(result := timed(release), HideflowError):
        return {"refused": str(result)}
    return {
        "mapped": len(result.guarantee.disclosed.get("mapped_columns", result.data.columns)),
        "changed": f"{result.audit.cost.cells_changed:.1%}",
        "share": result.guarantee.leakage,
    }


def comparisons(bench):
    for name in ("SD4", "SD6"):
        size, file = DIMENSIONS[name], bench.scratch / f"{name}.csv"
        peers = {"ENCLUS": Call(rival, name, "enclus"), "HiCS": Call(rival, name, "hics")}
        for method in ("cliques", "levelwise"):
            against = peers if (name, method) == ("SD4", "cliques") else {}
            ours = Call(searched, name, method)
            yield Comparison(f"search, {method}", size, "columns", ours, against)
        if bench.wants("hideflow subspaces"):
            pd.DataFrame(generate(name, seed=1).values.round(4)).add_prefix("x").to_csv(
                file, index=False
            )
            yield Comparison(
                "hideflow subspaces", size, "columns", Command(HIDEFLOW, "subspaces", file)
            )
        yield Comparison("protect, reduced", size, "columns", Call(released, name))
    for rows in (ROWS, 10 * ROWS):
        yield Comparison("protect, reduced, 40 columns", rows, "rows", Call(released, "SD2", rows))
