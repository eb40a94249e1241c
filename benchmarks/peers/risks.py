"""anonymeter's attacks and pycanon's k. Each file has the released columns and the true secret."""

import numpy as np
import pandas as pd

FOLDS, SOUGHT_ROWS, WARM_UP_ROWS = 5, 2000, 100


def read(path):
    pd.options.future.infer_string = False  # anonymeter knows text only as objects
    return pd.read_csv(path)


def guess(table, secret, folds=FOLDS):
    """The share of right guesses at that many folds, each from the other rows' secrets."""
    from anonymeter.evaluators import InferenceEvaluator

    known, rates = [name for name in table if name != secret], []
    for fold in range(folds):
        inside = np.arange(len(table)) % FOLDS == fold
        attack = InferenceEvaluator(
            table[inside], table[~inside], known, secret, n_attacks=int(inside.sum())
        )
        rates.append(attack.evaluate(n_jobs=-1).results().attack_rate.value)
    return np.mean(rates)


def find(original, released, secret):
    """The share of the sought people whose nearest released row is their own."""
    import anonymeter.evaluators  # noqa: F401 (its modules import each other, in this order only)
    from anonymeter.neighbors.mixed_types_kneighbors import MixedTypeKNeighbors

    search = MixedTypeKNeighbors(n_neighbors=1, n_jobs=-1).fit(released.drop(columns=secret))
    nearest = search.kneighbors(original.drop(columns=secret)[:SOUGHT_ROWS])[:, 0]
    return np.mean(nearest == np.arange(len(nearest)))


def examine(original, released, secret, folds):
    return {
        "right": guess(released, secret, folds),
        "right, unprotected": guess(original, secret, folds),
        "linked": find(original, released, secret),
    }


def infer(timed, path, secret, folds=FOLDS):
    table = read(path)
    guess(table[:WARM_UP_ROWS], secret, 1)
    return {"right": timed(guess, table, secret, folds)}


def link(timed, original, released, secret):
    tables = read(original), read(released)
    find(*(table[:WARM_UP_ROWS] for table in tables), secret)
    return {"linked": timed(find, *tables, secret)}


def audit(timed, original, released, secret):
    tables = read(original), read(released)
    guess(tables[1][:WARM_UP_ROWS], secret, 1)
    return timed(examine, *tables, secret, FOLDS)


def audit_from_cold(timed, original, released, secret):
    """As a script would, with anonymeter's import and the reading of the files."""
    return timed(lambda: examine(read(original), read(released), secret, FOLDS))


def smallest_group(timed, path, secret):
    from pycanon.anonymity import k_anonymity

    table = pd.read_csv(path)
    return {"k": int(timed(k_anonymity, table, [n for n in table if n != secret], repeat=3))}
