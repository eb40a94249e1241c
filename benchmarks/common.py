"""What the benchmarks share: the Adult table and an independent attacker."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

SECRET = "salary-class"


def read_adult(path):
    return pd.read_csv(path, sep=";")


def coded(frame, like):
    """Numbers stay as they are, and text becomes its index among the values in `like`."""
    columns = [
        frame[name]
        if pd.api.types.is_numeric_dtype(like[name])
        else pd.Categorical(frame[name], sorted(set(like[name]))).codes
        for name in frame
    ]
    return np.column_stack(columns).astype(float)


def booster(categorical, early_stopping=False):
    """scikit-learn's, so that it shares no code with hideflow's own attackers."""
    return HistGradientBoostingClassifier(
        categorical_features=categorical,
        max_depth=4,
        max_iter=120,
        l2_regularization=5,
        early_stopping=early_stopping,
        random_state=0,
    )
