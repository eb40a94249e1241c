"""AIF360's optimized preprocessing."""

import pandas as pd
from aif360.algorithms.preprocessing.optim_preproc_helpers.opt_tools import OptTools


def balance(timed, table):
    """Makes the first column independent of the last, and keeps the others' joint histogram."""
    frame = pd.read_csv(table)
    label, *others, secret = frame

    def changed(old, new):
        return sum(old[name] != new[name] for name in old)

    def fit():
        tools = OptTools(frame)
        tools.set_features(D=[secret], X=others, Y=[label])
        tools.set_distortion(changed, clist=[0.99, 1.99])
        tools.optimize(epsilon=0.001, dlist=[0.5, 0.1], verbose=False)

    timed(fit, repeat=1 + (len(others) < 3))
