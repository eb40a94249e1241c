"""Other libraries' boosted trees as attackers. They stop early, on a tenth of their rows."""

import numpy as np
import pandas as pd
import xgboost
from scipy.special import entr
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from benchmarks.common import coded

FOLDS = 5


def share(labels, chances):
    return 1 - log_loss(labels, chances) / entr(np.bincount(labels) / len(labels)).sum()


def by_xgboost(features, labels, categorical, depth, tested):
    kinds, stop = ["c" if flag else "q" for flag in categorical], len(labels) // 10
    taught, checked, tested = (
        xgboost.DMatrix(*part, feature_types=kinds)
        for part in [(features[stop:], labels[stop:]), (features[:stop], labels[:stop]), (tested,)]
    )
    settings = {"objective": "multi:softprob", "num_class": labels.max() + 1, "lambda": 10}
    if labels.max() == 1:
        settings = {"objective": "binary:logistic", "lambda": 10}
    model = xgboost.train(
        settings | {"max_depth": depth, "eta": 0.2},
        taught,
        400,
        evals=[(checked, "checked")],
        early_stopping_rounds=10,
        verbose_eval=False,
    )
    chances = model.predict(tested, iteration_range=(0, model.best_iteration + 1)).astype(float)
    chances = chances if chances.ndim > 1 else np.column_stack([1 - chances, chances])
    return chances / chances.sum(axis=1, keepdims=True)


def by_scikit_learn(features, labels, categorical, depth, tested):
    model = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=400,
        max_depth=depth,
        l2_regularization=10,
        categorical_features=categorical,
        early_stopping=True,
        random_state=0,
    )
    return model.fit(features, labels).predict_proba(tested)


def cross_fitted(fit, public, secret, depth):
    """The share that `fit` learns, in five folds."""
    features, labels = coded(public, public), np.unique(secret, return_inverse=True)[1]
    categorical = [not pd.api.types.is_numeric_dtype(kind) for kind in public.dtypes]
    chances = np.empty((len(labels), labels.max() + 1))
    for fold in range(FOLDS):
        inside = np.arange(len(labels)) % FOLDS == fold
        taught = features[~inside], labels[~inside]
        chances[inside] = fit(*taught, categorical, depth, features[inside])
    return share(labels, chances)
