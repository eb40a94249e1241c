"""Cells changed on Adult by hideflow and by PRAM, for the same attacker's AUC."""

import hashlib

import numpy as np
from common import SECRET, booster, coded, options, read_adult
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from hideflow import protect

BUDGETS = [0.2, 0.15, 0.1, 0.05]
REDRAWN = np.arange(0.1, 1, 0.1)


def auc(features, secret, categorical):
    model = booster(categorical)
    chances = cross_val_predict(model, features, secret, cv=3, method="predict_proba")[:, 1]
    return roc_auc_score(secret, chances)


def pram(features, redrawn, random):
    """Each cell is redrawn from its column with a fixed probability."""
    fresh = np.column_stack([random.choice(column, len(column)) for column in features.T])
    return np.where(random.random(features.shape) < redrawn, fresh, features)


def histogram_shift(before, after):
    values = np.union1d(before, after)
    return sum(abs((before == value).mean() - (after == value).mean()) for value in values) / 2


if __name__ == "__main__":
    chosen = options(__doc__, years=10)
    adult, random = read_adult(chosen.adult), np.random.default_rng(0)
    adult = adult.sample(frac=1, random_state=0).assign(age=adult.age // chosen.years)
    public = [name for name in adult if name != SECRET]
    original, secret = coded(adult[public], adult), adult[SECRET].to_numpy()
    categorical = [name != "age" for name in public]
    unprotected = auc(original, secret, categorical)
    peers = [pram(original, redrawn, random) for redrawn in REDRAWN[::-1]]
    peer_aucs = [*(auc(peer, secret, categorical) for peer in peers), unprotected]
    peer_changes = [*((peer != original).mean() for peer in peers), 0]

    print(f"unprotected AUC {unprotected:.3f}")
    print("budget  AUC    changed  PRAM    ratio  worst histogram  AUC gained over knowing X")
    for budget in BUDGETS:
        key = hashlib.sha256(f"benchmark {budget}".encode()).digest()
        columns = {"age": {"type": "category"}}
        result = protect(adult, private=[SECRET], leakage=budget, columns=columns, key=key)
        released = coded(result.data, adult)[np.argsort(result.source_rows)]
        # PRAM faces one attacker, and hideflow the best of that one and its own six.
        own = max(finding.released.auc.value for finding in result.audit.strangers(SECRET))
        attained, changed = (
            max(auc(released, secret, categorical), own),
            (released != original).mean(),
        )
        needed = np.interp(attained, peer_aucs, peer_changes)
        shift = max(map(histogram_shift, original.T, released.T))
        both = np.hstack([original, released, original != released])
        gained = auc(both, secret, categorical * 2 + [False] * len(public)) - unprotected
        print(
            f"{budget:<8}{attained:<7.3f}{changed:<9.1%}{needed:<8.1%}{needed / changed:<7.1f}"
            f"{shift:<17.4f}{gained:+.4f}",
            flush=True,
        )
