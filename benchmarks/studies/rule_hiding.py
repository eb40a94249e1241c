"""The isolation attack on plain and on cloaked hiding, and what cloaking costs as k grows.

Strong rules of two or three items are drawn at random, and hidden one at a time. Costs are medians,
with the worst in brackets. The attacker's chances are means.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

from hideflow.mining.association import Thresholds, mine_rules
from hideflow.rules.catalog import itemize
from hideflow.rules.hiding import hide, largest_k
from hideflow.rules.proposals import Layout
from hideflow.rules.task import Task
from hideflow.rules.zone import Survey
from hideflow.sources.baskets import read_lines

# The file, s, c, and how many rules to try.
CASES = {
    "retail": ("fimi/retail.dat", 882, "0.5", 24),
    "Enron": ("enron/emails.dat", 100, "0.7", 40),
    "mushroom": ("fimi/mushroom.dat", 2437, "0.9", 3),
}


def tasks(path, support, confidence, count, seed=7):
    """The items' names, and a task for each drawn rule."""
    catalog, (rows,) = itemize([read_lines(path)], None)
    limits = Thresholds(support, Fraction(confidence))
    layout = Layout(np.ones(len(rows), bool), np.zeros(rows.item_count, bool), catalog.attributes)
    strong = mine_rules(rows, limits)
    short = strong.take(strong.itemsets.lengths[strong.whole] <= 3)
    rules = sorted(map(short.rule, range(len(short))))
    drawn = np.random.default_rng(seed).permutation(len(rules))[:count]
    return catalog.names, [Task(rows, layout, {rules[index]: 1}, limits, 1) for index in drawn]


def run(task, seed=0):
    hidden = hide(task, np.random.default_rng(seed).random)
    survey = Survey(hidden.rows, task.thresholds, [*task.sensitive])
    assert not survey.strong.among([*task.sensitive]).any()
    before, after = task.rows.matrix, hidden.rows.matrix
    changed = np.maximum((before > after).sum(axis=1), (after > before).sum(axis=1)).sum()
    effects, zone = survey.side_effects(task.rows), survey.odds()
    # Not in the audit: an attacker who suspects the items that often stand alone in a row.
    alone = np.append(after[after.sum(axis=1) == 1].sum(axis=0) / (after.sum(axis=0) + 1), 0)
    suspicion = alone[survey.zone.itemsets.items[survey.zone.whole]].max(axis=1)
    return {
        "reached": hidden.reached >= task.k,
        "zone": zone.itemsets,
        "changed": 100 * changed / before.nnz,
        "lost": effects.lost,
        "ghosts": effects.ghosts,
        "new lengths": (~np.isin(after.sum(axis=1), before.sum(axis=1))).sum(),
        "random": zone.rule,
        "best": max(odds.rule for odds in (zone, *survey.rankings.values())),
        "alone": survey.odds(suspicion == suspicion.max(initial=0)).rule,
    } | {f"itemset by {name}": odds.itemset for name, odds in survey.rankings.items()}


def costs(runs):
    def typical(figure, unit=""):
        middle, worst = (f"{x:,.0f}" if x >= 100 else f"{x:.3g}" for x in figure.quantile([0.5, 1]))
        return f"{middle}{unit} ({worst}{unit})"

    return {
        "Reached": f"{runs.reached.sum()} of {len(runs)}",
        "Zone": f"{runs.zone.median():g}",
        "Items changed": typical(runs.changed.round(2), "%"),
        "Lost": typical(runs.lost),
        "Ghosts": typical(runs.ghosts),
        "Rows of a new length": runs["new lengths"].sum(),
    }


def chances(runs):
    return {
        "Random pick": f"{runs.random.mean():.1%}",
        "Best ranking": f"{runs.best.mean():.1%}",
        "No better than random": f"{(runs.best <= runs.random).sum()} of {len(runs)}",
        "For the itemset": f"{runs.filter(like='itemset by').fillna(0).mean().max():.1%}",
        "From the rows": f"{runs.alone.mean():.1%}",
    }


def sweep(task):
    def chance():
        return np.random.default_rng(0).random

    most = largest_k(task, hide(replace(task, k=10**6), chance()).reached, chance)
    for k in [*(k for k in (2, 4, 8, 16, 64) if k < most), most]:
        found = run(replace(task, k=k))
        yield {
            "k": k,
            "Zone": found["zone"],
            "Best ranking": f"{found['best']:.1%}",
            "Items changed": f"{found['changed']:.2f}%",
        }


def study(bench):
    cases = {name: tasks(bench.need(file), *rest) for name, (file, *rest) in CASES.items()}
    results = {
        (name, k): pd.DataFrame(run(replace(task, k=k), seed) for seed, task in enumerate(drawn))
        for name, (_, drawn) in cases.items()
        for k in (1, 8)
        if bench.wants(name)
    }
    for summary in costs, chances:
        for (name, k), runs in results.items():
            yield {"Data": name, "k": k} | summary(runs)
    for name in ("retail", "Enron") if bench.wants("largest k") else ():
        names, drawn = cases[name]
        task, rule = next((t, r) for t in drawn for r in t.sensitive if len(r.items) == 2)
        spelt = " → ".join(names[side[0]] for side in rule)
        yield from ({"Data": name, "Rule": spelt} | row for row in sweep(task))
