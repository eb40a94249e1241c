"""The maximal correlation ρ: the second singular value of P(x,y) / sqrt(P(x) P(y))."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import betaincinv

from hideflow.arrays import Floats
from hideflow.blind.channel import Channel

MAX_DENSE = 200


def squared_correlation(joint: Floats) -> float:
    """ρ² of probabilities or counts joint[x, y]."""
    tall = joint if len(joint) >= joint.shape[1] else joint.T
    # A symbol that never occurs leaves a row or column of zeros.
    rows, columns = (np.maximum(tall.sum(axis=axis), 1e-300) for axis in (1, 0))
    centred = tall / rows[:, None]
    centred -= columns / columns.sum()
    centred *= np.sqrt(rows)[:, None]
    gram = centred.T @ centred / np.outer(np.sqrt(columns), np.sqrt(columns))
    return float(np.clip(np.linalg.eigvalsh(gram)[-1], 0, 1))


def squared_correlation_through(p_x: Floats, channel: Channel) -> float:
    """ρ²(X;Y) by power iteration with Lanczos's acceleration, which never forms the matrix."""
    if len(p_x) <= MAX_DENSE:
        return squared_correlation(p_x[:, None] * channel.toarray())
    root, p_y = np.sqrt(p_x), np.maximum(channel.push(p_x), 1e-300)

    def there_and_back(vector: Floats) -> Floats:
        centred = vector - root * (root @ vector)
        # Adding the vector keeps the iteration alive where ρ is 0.
        return np.asarray(root * channel.expect(channel.push(root * centred) / p_y) + vector)

    operator = LinearOperator((len(root), len(root)), matvec=there_and_back, dtype=float)
    start = np.random.default_rng(0).normal(size=len(root))
    largest = eigsh(operator, 1, v0=start, tol=1e-11, return_eigenvectors=False, rng=0)
    return float(np.clip(largest[0] - 1, 0, 1))


def correlation_interval(counts: Floats, confidence: float = 0.95) -> tuple[float, float]:
    """Limits on the ρ of the population that gave counts[x, y] by independent draws.

    As HIDE's Theorem 5 says, the error is exponentially unlikely to pass a size that depends on
    the rarest symbol. The constants here are those of the matrix Bernstein inequality, with
    Clopper-Pearson limits for the unknown marginals. A symbol with a row or column of zeros is
    taken to be possible, and makes the interval [0, 1].
    """
    rows, symbols, risk = counts.sum(), sum(counts.shape), (1 - confidence) / 2
    rarest, low_scale, high_scale = [], 1.0, 1.0
    for seen in counts.sum(axis=1), counts.sum(axis=0):
        if len(seen) < 2:
            return 0.0, 0.0
        if not seen.all():
            return 0.0, 1.0
        low = betaincinv(seen, rows - seen + 1, risk / symbols / 2)
        high = betaincinv(seen + 1, rows - seen, 1 - risk / symbols / 2)
        rarest.append(low.min())
        low_scale *= np.sqrt((seen / rows / high).min())
        high_scale *= np.sqrt((seen / rows / low).max())
    rate = np.log(symbols / risk) / rows
    error = np.sqrt(2 * rate / min(rarest)) + 2 / 3 * rate * (1 + np.prod(rarest) ** -0.5)
    sample = squared_correlation(counts) ** 0.5
    return float(max(sample * low_scale - error, 0)), float(min(sample * high_scale + error, 1))
