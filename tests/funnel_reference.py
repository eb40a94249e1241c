"""Algorithm 1 as the paper states it: at each step, score every pair afresh."""

import numpy as np
from scipy.special import entr


def algorithm_1(p_xs, bits, *, maximize=False):
    """Each x's group, named by its first member."""
    cells, groups, names = p_xs / p_xs.sum(), np.arange(len(p_xs)), list(range(len(p_xs)))
    while len(cells) > 1:
        i, j = np.triu_indices(len(cells), 1)
        mass, merged = cells.sum(axis=1), cells[i] + cells[j]
        # What merging takes from H(Y) and H(S,Y), as I(X;Y) = H(Y).
        alone, with_secret = entr(mass), entr(cells).sum(axis=1)
        cost = alone[i] + alone[j] - entr(mass[i] + mass[j])
        gain = cost - (with_secret[i] + with_secret[j] - entr(merged).sum(axis=1))
        allowed = np.flatnonzero((alone.sum() - cost) / np.log(2) >= bits)
        if not len(allowed):
            break
        pick = allowed[np.argmax(-gain[allowed] if maximize else gain[allowed])]
        cells[i[pick]] = merged[pick]
        cells = np.delete(cells, j[pick], axis=0)
        groups[groups == names.pop(j[pick])] = names[i[pick]]
    return groups
