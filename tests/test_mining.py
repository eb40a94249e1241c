from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from transactions import as_transactions

from hideflow.mining import projection
from hideflow.mining.itemsets import ExplosionError, mine
from hideflow.mining.transactions import Transactions


@pytest.fixture(params=["over all rows", "item by item"])
def either_way(request, monkeypatch):
    if request.param == "item by item":
        monkeypatch.setattr(projection, "_over_all_rows", lambda *_: None)


def random_baskets(seed):
    random = np.random.default_rng(seed)
    held = random.random((random.integers(1, 200), 8)) < random.random(8)
    held[:, 1] |= held[:, 0]  # items that imply others take a path of their own
    held[:, 5] = held[:, 4]
    return [np.flatnonzero(row).tolist() for row in held]


def count_subsets(baskets):
    return Counter(
        subset
        for basket in baskets
        for length in range(1, len(basket) + 1)
        for subset in combinations(basket, length)
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("longest", [None, 1, 3])
def test_itemsets_equal_brute_force(seed, longest, either_way):
    baskets = random_baskets(seed)
    support = 1 + seed * len(baskets) // 30
    found = mine(as_transactions(baskets), support, longest=longest)
    assert sorted(zip(found.tuples(), found.counts, strict=True)) == sorted(
        (subset, count)
        for subset, count in count_subsets(baskets).items()
        if count >= support and len(subset) <= (longest or 8)
    )
    assert (found.find(found.items) == np.arange(len(found))).all()
    assert found.find(np.array([[0, 9, -1, -1, -1, -1, -1, -1, -1, -1], range(10)])).max() == -1


@pytest.mark.parametrize("seed", range(8))
def test_an_itemset_frequent_in_any_class_has_counts_for_all(seed, either_way):
    baskets, support = random_baskets(seed), [3, 12, 7]
    classes = np.random.default_rng(seed).integers(0, 3, len(baskets))
    counters = [
        count_subsets(b for b, c in zip(baskets, classes, strict=True) if c == k) for k in range(3)
    ]
    every = {subset: [counter[subset] for counter in counters] for subset in count_subsets(baskets)}
    found = mine(as_transactions(baskets), support, classes)
    assert dict(zip(found.tuples(), found.class_counts.tolist(), strict=True)) == {
        subset: counts for subset, counts in every.items() if (np.array(counts) >= support).any()
    }


def test_long_rows_equal_brute_force(either_way):
    baskets = [np.random.default_rng(n).permutation(300)[: 40 * n].tolist() for n in range(7)]
    pairs = Counter(s for b in baskets for size in (1, 2) for s in combinations(sorted(b), size))
    found = mine(as_transactions(baskets), 2, longest=2)
    assert dict(zip(found.tuples(), found.counts, strict=True)) == {
        subset: count for subset, count in pairs.items() if count >= 2
    }


def test_a_grid_may_have_gaps():
    found = mine(Transactions.from_grid(np.array([[0, 3], [-1, 1], [0, 3], [1, -1]]), 5), 2)
    assert sorted(found.tuples()) == [(0,), (0, 3), (1,), (3,)]


def test_no_rows_and_no_items_give_no_itemsets():
    assert len(mine(as_transactions([[], []]), 1)) == 0
    assert len(mine(as_transactions([]), 1)) == 0


def test_an_explosion_is_refused_with_a_support_that_works():
    rows = as_transactions([range(100)] * 5 + [range(3)] * 20)
    with pytest.raises(ExplosionError, match="Raise it to 6 or more"):
        mine(rows, 2)
    assert len(mine(rows, 6)) == 7


@pytest.mark.parametrize("longest", [None, 2])
def test_many_rare_items_equal_brute_force_by_class(longest):
    """So many items that each gets a problem of its own."""
    random = np.random.default_rng(0)
    baskets = [sorted({*(random.integers(0, 600, 3) // [1, 1, 200]).tolist()}) for _ in range(900)]
    baskets += [[0, 1, 7, 8, 9]] * 3
    classes = np.arange(len(baskets)) % 2
    counters = [count_subsets(baskets[group::2]) for group in range(2)]
    found = mine(as_transactions(baskets), [2, 3], classes, longest)
    assert dict(zip(found.tuples(), found.class_counts.tolist(), strict=True)) == {
        subset: [counters[0][subset], counters[1][subset]]
        for subset in count_subsets(baskets)
        if (counters[0][subset] >= 2 or counters[1][subset] >= 3) and len(subset) <= (longest or 5)
    }
