"""Does the budget hold against an attacker who has the mapping and all the other rows of Adult?"""

import hashlib

import numpy as np
from common import SECRET, booster, coded, options, read_adult

from hideflow import BlockedError, InputError, protect
from hideflow.information import entropy

AGES = {"age": {"bins": [20, 30, 40, 50, 60, 70], "distance": "hamming"}}


def learned_share(result, chances, secret, features):
    """The attacker inverts the mapping by Bayes' rule, and is scored on the release's own rows."""
    rows = result.source_rows
    symbol_of = {tuple(row): symbol for symbol, row in enumerate(np.unique(features[0], axis=0))}
    inputs, outputs = (np.array([symbol_of[tuple(row)] for row in side]) for side in features)
    joint = np.zeros((len(symbol_of), 2))
    np.add.at(joint, inputs, chances)
    posterior = (result.mapping.T @ joint)[outputs]
    right = posterior[np.arange(len(rows)), secret[rows]] / posterior.sum(axis=1)
    return 1 + np.log2(right).mean() / entropy(np.bincount(secret) / len(secret))


def trial(adult, size, seed, budget):
    order = np.random.default_rng(seed).permutation(len(adult))
    sample, others = adult.iloc[order[:size]], adult.iloc[order[size:]]
    key = hashlib.sha256(f"benchmark {seed}".encode()).digest()
    try:
        result = protect(sample, private=[SECRET], leakage=budget, columns=AGES, key=key)
    except (BlockedError, InputError):
        return None
    public = list(result.data)

    def binned(frame):
        return coded(frame[public].assign(age=(frame.age // 10).clip(1, 7)), adult)

    model = booster([name != "age" for name in public]).fit(binned(others), others[SECRET])
    secret = np.searchsorted(model.classes_, sample[SECRET].to_numpy())
    features = binned(sample), binned(result.data)
    share = learned_share(result, model.predict_proba(features[0]), secret, features)
    return share, result.audit.cost.cells_changed


if __name__ == "__main__":
    chosen = options(__doc__, trials=10, budget=0.05, sizes="500,1000,2000,4000,8000", seed=1000)
    adult = read_adult(chosen.adult)
    print("rows   published  within budget  mean share  worst share  cells changed")
    for size in map(int, chosen.sizes.split(",")):
        seeds = range(chosen.seed + size, chosen.seed + size + chosen.trials)
        outcomes = [trial(adult, size, seed, chosen.budget) for seed in seeds]
        shares, changed = np.array([outcome for outcome in outcomes if outcome]).T
        print(
            f"{size:<7}{len(shares):<11}{(shares <= chosen.budget).sum():<15}"
            f"{shares.mean():<12.4f}{shares.max():<13.4f}{changed.mean():.1%}",
            flush=True,
        )
