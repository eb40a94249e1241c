"""Setting the strength of the mapping by groups, by attacking trial releases."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hideflow.arrays import Arrays, Floats, Ints
from hideflow.information import NATS_PER_BIT, entropy
from hideflow.progress import progress
from hideflow.table.encoded import Encoded
from hideflow.wide.choice import Choice
from hideflow.wide.critic import draw_chosen, train_critic
from hideflow.wide.crossed import cells_of
from hideflow.wide.grouped import Groups
from hideflow.wide.reading import nats_in
from hideflow.wide.screen import Screen, whitened
from hideflow.wide.student import Student
from hideflow.wide.survey import Survey

WEAKEST, STRONGEST = 1.0, 30_000.0
PLAIN_PART = 0.33  # of the budget, that the first trial should leave to an additive model
THRIFT = 1.2  # what a changed cell takes from a draw's log weight
THRIFTY_PART = 0.2  # of the unprotected share. Thrift leaks a little, too much for a smaller budget
MAX_TRIALS = 7
NEARLY = 1.1  # a strength that works is not lowered by less than this factor
SLOPE = 0.6  # how fast the log of the share tends to fall with the log of the strength
AIM, CLOSE_ENOUGH = 0.94, 0.85
BETTER_STUDENT = 1.35  # about what a larger network gains by much longer practice
STANDARD_ERRORS = 2.0
CELL_ERRORS = 3.0  # more, as the audit sees too little of thin cells to check them
TESTED_ROWS = 6000  # trial draws of one fold are scored until there are this many


@dataclass(frozen=True)
class Trial:
    arrays: Arrays
    distortion: float
    shares: Floats  # by secret
    cautious: Floats  # with what the models missed, and what passed columns add
    projected: float  # the share that an audit's upper limit should stay under


class Tuner:
    """Trials use noise of their own, so they tell nothing of the real draw."""

    def __init__(self, table: Encoded, survey: Survey, choice: Choice, audited: int) -> None:
        self._table, self._survey, self._audited = table, survey, audited
        self._seen = np.union1d(np.flatnonzero(choice.mapped), survey.telling)
        self._faint = 0.0 if choice.mapped[len(table.keep) :].all() else float(survey.faint)
        self._groups = Groups(table, survey.chances.astype(float), choice.groups(), survey.crossed)
        self._fold = int(np.bincount(survey.folds).argmax())
        self._student = Student(table, self._seen, survey.folds, survey.lift, self._fold)

    def for_leakage(self, budget: float) -> Trial:
        """The least distorting trial within the budget, or else the one nearest to it."""
        strength = self._first_guess(budget) if budget else STRONGEST
        if budget > THRIFTY_PART * self.untouched.shares.max():
            found = self._search(budget, strength * (1 + THRIFT / 3), THRIFT)
            if found.projected <= budget:
                return found
        return self._search(budget, strength, 0.0)

    def _search(self, budget: float, strength: float, thrift: float) -> Trial:
        tried: list[tuple[float, Trial]] = []
        while len(tried) < MAX_TRIALS and all(strength != earlier for earlier, _ in tried):
            arrays = self._groups.plan(strength)
            tried.append((strength, found := self._trial(arrays | self._critic(arrays, thrift))))
            progress.debug("strength %.0f: share %.4f", strength, found.projected)
            if not budget or CLOSE_ENOUGH * budget <= found.projected <= budget:
                break
            misses = [(np.log(s), np.log(t.projected / (AIM * budget))) for s, t in tried]
            strength = float(np.clip(np.exp(_next_guess(misses)), WEAKEST, STRONGEST))
            if any(t.projected <= budget and strength <= s < NEARLY * strength for s, t in tried):
                break
        trials = [trial for _, trial in tried]
        return min(trials, key=lambda trial: (max(trial.projected, budget), trial.distortion))

    def for_distortion(self, most: float) -> Trial:
        def too_much(critic: Arrays, strength: float) -> bool:
            return self._distortion(self._draws(self._groups.plan(strength) | critic, 1)[0]) > most

        strength = _bracket(partial(too_much, {}), WEAKEST / 100, STRONGEST, 7)[0]
        critic = self._critic(self._groups.plan(strength))  # its choices change the distortion
        strength = _bracket(partial(too_much, critic), strength / 4, strength * 4, 6)[0]
        if too_much(critic, strength):
            return self._trial({})  # which changes nothing
        return self._trial(self._groups.plan(strength) | critic)

    def _first_guess(self, budget: float) -> float:
        """No network is trained for this, so it costs far less than a trial."""

        def enough(strength: float) -> bool:
            codes = self._draws(self._groups.plan(strength), 1)[0]
            shares = self._shares([self._student.at_face_value(codes)])[0]
            return bool(shares.max() <= PLAIN_PART * budget)

        return _bracket(enough, WEAKEST, STRONGEST / 10, 6)[1]

    @cached_property
    def untouched(self) -> Trial:
        return self._scored(
            {}, self._draws({}, 1), [self._student.teachers[self._fold].astype(float)]
        )

    def _critic(self, arrays: Arrays, thrift: float = 0.0) -> Arrays:
        model = self._student.features, self._student.weights(self._fold)
        return train_critic(self._table, arrays, self._seen, *model, self._groups.leans, thrift)

    def _draws(self, arrays: Arrays, count: int) -> list[Ints]:
        random, table = np.random.default_rng(2), self._table
        draw = partial(draw_chosen, table, arrays, self._seen)
        return [draw(lambda _: random.random(table.rows)) for _ in range(count)]

    def _distortion(self, codes: Ints) -> float:
        table, public = self._table, self._seen >= len(self._table.keep)
        total = 0.0
        for j, after in zip(self._seen[public] - len(table.keep), codes.T[public], strict=True):
            before, costs = table.public[j].codes, table.distance.tables[j]
            apart = before != after if costs is None else costs[before, after]
            total += table.distance.weights[j] * apart.mean()
        return float(total)

    def _trial(self, arrays: Arrays) -> Trial:
        releases = self._draws(arrays, -(-TESTED_ROWS * 5 // self._table.rows))
        draw = partial(draw_chosen, self._table, arrays, self._seen)
        return self._scored(arrays, releases, self._student.attack(draw, releases))

    def _scored(self, arrays: Arrays, releases: list[Ints], guesses: list[Floats]) -> Trial:
        shares, chance = self._shares(guesses)
        cautious = BETTER_STUDENT * shares + self._missed(releases[0]) + self._faint
        cells, doubt = self._through_cells(releases)
        cautious += cells + CELL_ERRORS * doubt
        projected = max(float((cautious + STANDARD_ERRORS * chance).max()), 1e-6)
        distortion = float(np.mean([self._distortion(codes) for codes in releases]))
        # No audit can correct a low estimate of thin cells, so the margin is part of the figure.
        stated = cautious if len(self._survey.crossed) else np.maximum(shares, 0)
        return Trial(arrays, distortion, stated, cautious, projected)

    def _shares(self, guesses: list[Floats]) -> tuple[Floats, Floats]:
        """By secret, and an audit's standard error of each.

        They are scored against the model's chances, which is far steadier than against the labels.
        """
        table, tested = self._table, self._survey.folds == self._fold
        taught = np.tile(self._student.teachers[self._fold][tested], (len(guesses), 1))
        guessed = np.vstack([chances[tested] for chances in guesses])
        shares, chance = np.zeros((2, len(table.all_secrets)))
        for k, secret in enumerate(table.all_secrets):
            truth, guess = secret.chances(taught), secret.chances(guessed)
            prior = truth.mean(axis=0)
            nats = max(_gain(truth, prior, guess, power) for power in (0, 0.4, 0.6, 0.8, 1))
            recorded = self._audited * (secret.of_label[table.labels] >= 0).mean()
            whole = entropy(prior) * NATS_PER_BIT
            shares[k], chance[k] = nats / whole, np.sqrt(2 * max(nats, 0) / recorded) / whole
        return shares, chance

    def _missed(self, codes: Ints) -> Floats:
        """What these cells tell of the model's errors, which a better model would add.

        Within a fold the errors are independent, unless the model has missed something.
        """
        table, survey, found = self._table, self._survey, {}
        screen = Screen([table.released[j] for j in self._seen], codes)
        for secret in table.secrets:
            truth = secret.of_label[table.labels]
            errors = whitened(truth, secret.chances(survey.chances))
            nats = screen.excess(errors, table.persons, survey.folds).nats.sum()
            found[tuple(secret.columns)] = max(nats, 0) / nats_in(truth)
        return np.array([found[tuple(secret.columns)] for secret in table.all_secrets])

    def _through_cells(self, releases: list[Ints]) -> Floats:
        """By secret, what the crossed pairs tell, and its standard error.

        No model can learn thin cells, but how much they tell together can be estimated.
        """
        table, found = self._table, {}
        pairs = np.searchsorted(self._seen, self._survey.crossed)
        if not len(pairs):
            return np.zeros((2, len(table.all_secrets)))
        for secret in table.secrets:
            truth = secret.of_label[table.labels]
            flat = whitened(truth, np.tile(np.bincount(truth) / table.rows, (table.rows, 1)))
            left = [cells_of(codes, pairs).excess(flat, table.persons) for codes in releases]
            nats = max(np.mean([each.nats.sum() for each in left]), 0)
            doubt = np.linalg.norm(left[0].doubt)
            found[tuple(secret.columns)] = np.array([nats, doubt]) / nats_in(truth)
        return np.array([found[tuple(secret.columns)] for secret in table.all_secrets]).T


def _bracket(
    holds: Callable[[float], bool], low: float, high: float, steps: int
) -> tuple[float, float]:
    """Around the strength from which on this holds."""
    for _ in range(steps):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if holds(middle) else (middle, high)
    return low, high


def _next_guess(misses: list[tuple[float, float]]) -> float:
    """Where a falling function crosses 0, given these of its points."""
    over, under = ([m for m in misses if (m[1] > 0) == side] for side in (True, False))
    if not over or not under:
        at, miss = misses[-1]
        return at + float(np.clip(miss / SLOPE * len(misses), -2, 2))
    (low, above), (high, below) = max(over), min(under)
    return low + (high - low) * float(np.clip(above / (above - below), 0.15, 0.85))


def _gain(truth: Floats, prior: Floats, guess: Floats, power: float) -> float:
    """In nats, for the guess tempered by that power."""
    ratios = np.maximum(guess / guess.mean(axis=0), 1e-12) ** power
    return float(np.vdot(truth, np.log(ratios / (ratios @ prior)[:, None])) / len(truth))
