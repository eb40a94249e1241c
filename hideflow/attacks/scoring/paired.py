"""Is a secret easier to predict from the release than from the original? Compared row by row."""

from collections.abc import Sequence

import numpy as np

from hideflow.arrays import Flags, Floats
from hideflow.attacks.interface import Guess
from hideflow.attacks.results import Interval
from hideflow.attacks.scoring.scores import Judge
from hideflow.table.encoded import Encoded, Secret


def advantage(guesses: Sequence[Guess], table: Encoded, secret: Secret, rows: Flags) -> Interval:
    """The share of the secret that the release's strongest attacker learns beyond the original's.

    They know nothing else about a person. Both guess at the same rows,
    so most of the sampling error cancels.
    """
    truth = secret.of_label[table.labels]
    judge = Judge(truth[rows], np.bincount(truth) / table.rows, table.persons[rows])

    def strongest(all_chances: list[Floats]) -> Floats:
        tuned = [judge.tuned(secret.chances(chances[rows])) for chances in all_chances]
        # Unlike max, argmax prefers NaN, so a broken attacker cannot be passed over.
        return tuned[int(np.argmax([judge.score(chances).bits.value for chances in tuned]))]

    guesses = [guess for guess in guesses if not guess.known]
    released = strongest([guess.on_release for guess in guesses])
    return judge.score(released, strongest([guess.on_original for guess in guesses])).share
