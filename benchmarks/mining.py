"""Frequent itemsets against mlxtend's and pyfim's, on the FIMI files.

Needs `pip install mlxtend pyfim`. Each tool starts from its own form of the data, built beforehand.
"""

import argparse
import time
from fractions import Fraction
from pathlib import Path

import fim
import pandas as pd
from mlxtend.frequent_patterns import apriori, association_rules, fpgrowth, hmine

from hideflow.mining.association import Thresholds, mine_rules
from hideflow.mining.itemsets import ExplosionError, mine
from hideflow.mining.transactions import Transactions
from hideflow.rules.rows import as_matrix

CASES = [
    ("mushroom", 3250),
    ("mushroom", 2437),
    ("mushroom", 1625),
    ("retail", 882),
    ("retail", 441),
]


def fastest(function, *arguments, **keywords):
    """The result, and the least CPU time of as many runs as fit in half a second."""
    times = []
    while sum(times) < 0.5 and len(times) < 20:
        started = time.process_time()
        result = function(*arguments, **keywords)
        times.append(time.process_time() - started)
    return result, min(times)


def compare(name, baskets, support):
    rows = Transactions.from_lists(baskets)
    mine(rows, support)
    found, ours = fastest(mine, rows, support)
    counts = dict(zip(map(frozenset, found.tuples()), found.counts.tolist(), strict=True))

    # mlxtend gets the frequent items alone, which spares it a frame of 1.5 GB on retail.
    items = sorted(found.items[found.lengths == 1, 0].tolist())
    frame = pd.DataFrame(as_matrix(rows)[:, items].toarray(), columns=[str(i) for i in items])
    share, times = (support - 0.5) / len(rows), {}
    algorithms = {"apriori": apriori, "fpgrowth": fpgrowth}
    if len(found) < 1000:  # beyond that it is far behind
        algorithms["hmine"] = hmine
    for label, algorithm in algorithms.items():
        keywords = {"low_memory": len(found) > 10_000} if algorithm is apriori else {}
        theirs, times[label] = fastest(algorithm, frame, share, use_colnames=True, **keywords)
        pairs = zip(theirs.itemsets, theirs.support, strict=True)
        assert {frozenset(map(int, s)): round(p * len(rows)) for s, p in pairs} == counts
    if len(found) < 1000:
        rules = association_rules(theirs, len(rows), min_threshold=0.5 - 1e-9)
        assert len(rules) == len(mine_rules(rows, Thresholds(support, Fraction(1, 2))))

    counting = fastest(fim.eclat, baskets, supp=-support, report="#")[1]
    best = min(times, key=times.get)
    in_c = min(fastest(peer, baskets, supp=-support)[1] for peer in (fim.eclat, fim.fpgrowth))
    print(
        f"| {name} | {support:,} | {len(found):,} | {1000 * ours:.1f} ms "
        f"| {times[best] / ours:.0f}x ({best}) | {in_c / ours:.1f}x | {counting / ours:.1f}x |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fimi", type=Path, help="the folder of mushroom.dat and retail.dat")
    folder = parser.parse_args().fimi
    data = {
        name: [list(map(int, line.split())) for line in (folder / f"{name}.dat").open()]
        for name in dict(CASES)
    }
    print(
        "| Data | Support | Itemsets | hideflow | mlxtend's best | pyfim | pyfim, counting only |"
    )
    for name, support in CASES:
        compare(name, data[name], support)
    for name, baskets in data.items():
        rows, started = Transactions.from_lists(baskets), time.process_time()
        try:
            mine_rules(rows, Thresholds(2, Fraction(1, 2)))
        except ExplosionError as error:
            print(f"{name}, refused in {time.process_time() - started:.1f} s: {error}")


if __name__ == "__main__":
    main()
