import numpy as np

from hideflow.mining.transactions import Transactions


def as_transactions(baskets):
    lists = [list(basket) for basket in baskets]
    items = np.array([item for basket in lists for item in basket], int)
    starts = np.cumsum([0, *map(len, lists)])
    return Transactions.from_runs(starts, items, items.max(initial=-1) + 1)
