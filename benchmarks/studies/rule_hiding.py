"""The isolation attack on plain and on cloaked hiding, and what cloaking costs as K grows."""

import argparse
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd

from hideflow.mining.association import Thresholds, mine_rules
from hideflow.rules.catalog import itemize
from hideflow.rules.hiding import hide, largest_k
from hideflow.rules.proposals import Layout
from hideflow.rules.task import Task
from hideflow.rules.zone import Survey
from hideflow.sources.baskets import read_lines

# The file, s, c, and how many strong rules of up to three items to try.
CASES = {
    "retail": ("fimi/retail.dat", 882, "0.5", 24),
    "Enron": ("enron/emails.dat", 100, "0.7", 40),
    "mushroom": ("fimi/mushroom.dat", 2437, "0.9", 3),
}


def run(task, seed=0):
    started = time.process_time()
    hidden = hide(task, np.random.default_rng(seed).random)
    seconds = time.process_time() - started
    survey = Survey(hidden.rows, task.thresholds, [*task.sensitive])
    assert not survey.strong.among([*task.sensitive]).any()
    before, after = task.rows.matrix, hidden.rows.matrix
    changed = np.maximum((before > after).sum(axis=1), (after > before).sum(axis=1)).sum()
    effects, zone = survey.side_effects(task.rows), survey.odds()
    figures = {
        "K reached": hidden.reached,
        "zone": zone.itemsets,
        "changed %": 100 * changed / before.nnz,
        "lost": effects.lost,
        "ghosts": effects.ghosts,
        "seconds": seconds,
        "rows of a new length": (~np.isin(after.sum(axis=1), before.sum(axis=1))).sum(),
    }
    # Not in the audit: an attacker who suspects the items that often stand alone in a row.
    alone = np.append(after[after.sum(axis=1) == 1].sum(axis=0) / (after.sum(axis=0) + 1), 0)
    suspicion = alone[survey.zone.itemsets.items[survey.zone.whole]].max(axis=1)
    rankings = {"None": zone, **survey.rankings}
    rankings["(Most supersets in the zone)"] = survey.by_supersets
    rankings["(Most often alone in a row)"] = survey.odds(suspicion == suspicion.max(initial=0))
    # Nor is this: one who suspects the rule whose items recur most among the zone's itemsets.
    sets = survey.zone.itemsets.items
    recurring = np.bincount(sets[np.unique(survey.zone.whole)].ravel() + 1, minlength=1)
    recurring[0] = 0
    hubs = recurring[sets[survey.zone.whole] + 1].sum(axis=1)
    rankings["(Items that recur most)"] = survey.odds(hubs == hubs.max(initial=0))
    return figures, rankings


def compare(task, rules):
    figures, chances = {}, {}
    for k in (1, 8):
        runs = [run(replace(task, sensitive={r: 1}, k=k), seed) for seed, r in enumerate(rules)]
        table = pd.DataFrame([figures for figures, _ in runs])
        figures |= {f"K={k} median": table.median(), f"K={k} most": table.max()}
        figures[f"K={k} least"] = table.min()
        for named in ("rule", "itemset"):
            rows = [{name: getattr(odds, named) for name, odds in r.items()} for _, r in runs]
            chances[f"K={k} names {named}"] = 100 * pd.DataFrame(rows).fillna(0).mean()
        best = [max(odds.rule for name, odds in r.items() if "(" not in name) for _, r in runs]
        even = sum(b <= r["None"].rule for b, (_, r) in zip(best, runs, strict=True))
        print(
            f"K={k}: the best ranking names the rule with a mean chance of {np.mean(best):.1%}, "
            f"for certain in {best.count(1)} of {len(runs)}, and at most by chance in {even}"
        )
    print(pd.DataFrame(figures).round(2).to_string())
    print(pd.DataFrame(chances).round(1).to_string())


def sweep(task):
    def chance():
        return np.random.default_rng(0).random

    most = largest_k(task, hide(replace(task, k=10**6), chance()).reached, chance)
    table = {}
    for k in [1, *(k for k in (2, 4, 8, 16, 32, 64) if k < most), most]:
        figures, rankings = run(replace(task, k=k))
        best = max(odds.rule for name, odds in rankings.items() if "(" not in name)
        table[k] = figures | {"best ranking %": 100 * best}
    print(pd.DataFrame(table).T.round(2).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of fimi/ and enron/")
    parser.add_argument("--only", choices=CASES)
    options = parser.parse_args()
    for name, (file, support, confidence, count) in CASES.items():
        if options.only not in (None, name):
            continue
        catalog, (rows,) = itemize([read_lines(options.data / file)], None)
        limits = Thresholds(support, Fraction(confidence))
        layout = Layout(
            np.ones(len(rows), bool), np.zeros(rows.item_count, bool), catalog.attributes
        )
        strong = mine_rules(rows, limits)
        print(f"\n{name}: s = {support}, c = {confidence}, {len(strong):,} strong rules")
        short = strong.take(strong.itemsets.lengths[strong.whole] <= 3)
        every = sorted(map(short.rule, range(len(short))))
        rules = [every[i] for i in np.random.default_rng(7).permutation(len(every))[:count]]
        task = Task(rows, layout, {rules[0]: 1}, limits, 2)
        hide(task, np.random.default_rng(0).random)  # loads the compiled code
        compare(task, rules)
        if name != "mushroom":
            rule = next(rule for rule in rules if len(rule.items) == 2)
            print("Hiding", " -> ".join(catalog.names[side[0]] for side in rule))
            sweep(replace(task, sensitive={rule: 1}))


if __name__ == "__main__":
    main()
