"""The attacker has a model learned from original rows, and perhaps every release's mapping."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.evidence.merged import Merged
from hideflow.attacks.interface import Guess
from hideflow.estimate.calibration import calibrate, log_lifts
from hideflow.estimate.sample import FOLDS
from hideflow.solve.problem import deterministic
from hideflow.table.past import Sighting
from hideflow.table.tally import distinct_among, distinct_rows


def attack(sight: Mapped) -> Iterator[Guess]:
    table, unprotected = sight.table, sight.from_true_columns
    # A set has no face value. And earlier groups may have lost members since, which a recipient
    # cannot tell, so one who holds the groups attacks a row in the release that first shows it.
    merged = isinstance(sight, Merged)
    if not merged:
        at_face_value = sight.population.counted[sight.folds, sight.outputs]
        yield Guess("model of the original", at_face_value, unprotected, drawn_only=True)
    informed = from_all_draws(sight)
    yield Guess("model of the original, with the mapping", informed, unprotected, drawn_only=merged)
    if sight.links_rows:
        both = (pooled(chances, table.persons, table.labels) for chances in (informed, unprotected))
        yield Guess("the same, pooling a person's rows", next(both), next(both), drawn_only=merged)


def from_all_draws(sight: Mapped, *also: Sighting) -> Floats:
    """P(s | draws) ∝ Σ_records P(s|x) Π_releases W[x, draw], over each row's own releases.

    Any sighting in `also` is of today's symbols.
    """
    table, past, everyone = sight.table, sight.past, sight.everyone
    latest = Sighting(sight.mapping, table.symbols, np.where(past.drawn, sight.outputs, -1))
    sightings, p_x = [*past.sightings, latest, *also], everyone.table.p_x
    inputs = [s.symbols for s in everyone.past.sightings] + [everyone.table.symbols] * (
        1 + len(also)
    )
    patterns, pattern_of = distinct_rows(np.column_stack([s.outputs >= 0 for s in sightings]) * 1)
    chances = np.tile(everyone.table.counts.sum(axis=0), (table.rows, 1))
    for number, pattern in enumerate(patterns):
        if len(seen_in := np.flatnonzero(pattern)):
            rows = np.flatnonzero(pattern_of == number)
            weights = sight.p_x / p_x if past.new[rows].all() else np.ones_like(p_x)
            seen, held = [sightings[n] for n in seen_in], [inputs[n] for n in seen_in]
            chances[rows] = _joint(sight, seen, held, rows, weights) + 1e-300
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _joint(
    sight: Mapped, sightings: list[Sighting], symbols: list[Ints], rows: Ints, weights: Floats
) -> Floats:
    """The records that were in all of these releases' tables stand for the population.

    `symbols` has each release's for every row of the table, scored or not.
    """
    kinds, kind_of = distinct_among([sight.everyone.table.symbols, *symbols])
    in_all = (kinds >= 0).all(axis=1)
    kinds = kinds[in_all]
    mass = np.bincount(kind_of)[in_all] * weights[kinds[:, 0]]
    draws, draws_of = distinct_among([s.outputs[rows] for s in sightings])
    likelihood = None
    for sighting, inputs, outputs in zip(sightings, kinds.T[1:], draws.T, strict=True):
        factor = sparse.csr_array(sighting.mapping[inputs].T)[outputs]
        likelihood = factor if likelihood is None else likelihood.multiply(factor)
    joint = np.empty((len(rows), sight.table.counts.shape[1]))
    for fold in range(FOLDS):
        inside = sight.folds[rows] == fold
        secrets = mass[:, None] * sight.population.counted[fold, kinds[:, 0]]
        joint[inside] = (likelihood @ secrets)[draws_of[inside]]
    return joint


def pooled(chances: Floats, persons: Ints, labels: Ints) -> Floats:
    """Each row's own evidence, weighed with the sum and the mean of its person's."""
    own = log_lifts(chances)
    total = np.asarray(deterministic(persons).T @ own)
    parts = [own, total[persons], (total / np.bincount(persons)[:, None])[persons]]
    return calibrate(parts, labels).chances(parts)
