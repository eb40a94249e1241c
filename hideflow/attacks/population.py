"""The attacker has a model learned from original rows, and perhaps the mapping."""

from collections.abc import Iterator

from hideflow.attacks.evidence import Evidence, Guess


def attack(evidence: Evidence) -> Iterator[Guess]:
    unprotected = evidence.from_true_columns
    at_face_value = evidence.population.counted[evidence.folds, evidence.outputs]
    yield Guess("model of the original", at_face_value, unprotected)
    informed = evidence.posteriors(evidence.mapping, evidence.outputs)
    yield Guess("model of the original, with the mapping", informed, unprotected)
