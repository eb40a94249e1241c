"""The bounds that apply to a release, as claims for its guarantee."""

from collections.abc import Iterator, Sequence

import numpy as np

from hideflow import bounds
from hideflow.arrays import Floats, SparseMatrix
from hideflow.guarantee import Claim, Leakage
from hideflow.information import entropy


def implications(
    p_x: Floats, secrets: Sequence[Floats], mapping: SparseMatrix, leakages: Sequence[Leakage]
) -> list[Claim]:
    """`secrets` holds P(s|x) for each of `leakages`, among them the combination of all.

    The bounds on guessing are for the most exposed secret, at its leakage with the margin.
    """
    worst = max(range(len(leakages)), key=lambda k: leakages[k].share)
    p_ys = np.asarray(mapping.T @ (p_x[:, None] * secrets[worst]))
    claims = [*_on_guessing(p_ys, leakages[worst])]
    # Theorems 6 and 7 let all of X change, which kept columns that leak rule out.
    if np.count_nonzero(p_x) > 1 and all(leakage.floor_bits < 1e-12 for leakage in leakages):
        combination = max(secrets, key=lambda secret: secret.shape[1])
        claims += _on_perfect_privacy(p_x[:, None] * combination)
    return claims


def _on_guessing(p_ys: Floats, leakage: Leakage) -> Iterator[Claim]:
    name, prior = repr(leakage.secret), p_ys.sum(axis=0)
    bits = leakage.share_with_margin * leakage.entropy_bits
    right = bounds.best_guess(p_ys)
    yield _claim(
        "best_guess",
        right,
        f"The best guess of {name} from a released row is right {right:.1%} of the time, "
        f"against {prior.max():.1%} with no data.",
    )
    error = bounds.fano_error(prior, bits)
    yield _claim(
        "fano_error",
        error,
        f"Someone with a released row and nothing else guesses {name} wrong at least "
        f"{np.floor(1000 * error) / 1000:.1%} of the time, by Fano's bound with the margin.",
    )
    gain = min(bounds.score_gain(bits), 1)
    yield _claim(
        "score_gain",
        gain,
        f"With a released row and nothing else, no decision about {name} that scores from 0 to 100 "
        f"gains more than {np.ceil(1000 * gain) / 10:.1f} points on average, with the margin.",
    )


def _on_perfect_privacy(p_xs: Floats) -> Iterator[Claim]:
    coefficient = bounds.coefficient_bound(p_xs)
    if not bounds.perfect_privacy_is_possible(p_xs):
        yield _claim(
            "coefficient_bound",
            coefficient,
            "Any informative release of these columns leaks something; the most sparing leaks at "
            f"most {coefficient:.3g} bits for each bit that it shows.",
        )
        return
    lower, upper = bounds.perfect_information(p_xs)
    yield _claim(
        "coefficient_bound", 0, "Another release could show part of these columns with no leakage."
    )
    yield _claim(
        "perfect_information",
        lower,
        f"That part is between {np.floor(100 * lower) / 100:.2f} and "
        f"{np.ceil(100 * upper) / 100:.2f} of their {entropy(p_xs.sum(axis=1)):.2f} bits.",
    )


def _claim(name: str, value: float, text: str) -> Claim:
    """The theorems hold for any distribution, but the one that they are given is an estimate."""
    return Claim(name=name, value=value, basis="computed", text=text)
