"""Does the budget hold against outside knowledge?

Ten samples of Adult of each size are released at a budget of 0.05. The attacker has the mapping,
and a boosted model trained on all the other rows. The margin was designed on other samples of the
same data.
"""

import hashlib

import numpy as np

from benchmarks.common import SECRET, booster, coded, read_adult
from hideflow import BlockedError, InputError, protect
from hideflow.information import entropy

SIZES, TRIALS, BUDGET, SEED = (500, 1_000, 2_000, 4_000, 8_000), 10, 0.05, 5_000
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


def trial(adult, size, seed):
    order = np.random.default_rng(seed).permutation(len(adult))
    sample, others = adult.iloc[order[:size]], adult.iloc[order[size:]]
    key = hashlib.sha256(f"benchmark {seed}".encode()).digest()
    try:
        result = protect(sample, private=[SECRET], leakage=BUDGET, columns=AGES, key=key)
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


def study(bench):
    adult = read_adult(bench.need("adult/adult.csv"))
    for size in (size for size in SIZES if bench.wants(f"{size} rows")):
        outcomes = [trial(adult, size, SEED + size + number) for number in range(TRIALS)]
        shares, changed = np.array([outcome for outcome in outcomes if outcome]).T
        yield {
            "Rows": size,
            "Published": len(shares),
            "Within budget": (shares <= BUDGET).sum(),
            "Mean share learned": f"{shares.mean():.3f}",
            "Worst": f"{shares.max():.3f}",
            "Cells changed": f"{changed.mean():.1%}",
        }
