"""Looking through many columns for what a model's errors still depend on."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel, workers
from hideflow.estimate.pairs import Singles, Splits
from hideflow.estimate.sample import FOLDS
from hideflow.table.column import Column

CAUTION = 1.5  # standard errors above the largest score that chance is likely to give a column
COMMON = 0.005  # a rarer value's errors are too lumpy for a χ² test
VOTE_DAMPING = 30
PAIRS_PER_TARGET = 10
SCREENED_ROWS = 50_000


class Excess(NamedTuple):
    """By column."""

    nats: Floats  # that knowing its effects would save
    doubt: Floats  # their standard error, were there no effect
    scores: Floats  # about standard normal, were there no effect


@dataclass(frozen=True)
class Screen:
    columns: list[Column]
    codes: Ints  # by row and column; -1 for a value that its column does not know

    @cached_property
    def splits(self) -> Splits:
        return Splits.of(self.columns, self.codes)

    @cached_property
    def _by_column(self) -> Ints:
        return np.ascontiguousarray(self.codes.T) + 1

    def excess(self, errors: Floats, persons: Ints, groups: Ints | None = None) -> Excess:
        """Only products of two people's errors within a group count, so it is unbiased."""
        groups = np.zeros_like(persons) if groups is None else groups
        order = np.argsort(persons, kind="stable")
        codes, errors = self._by_column.take(order, axis=1), errors[order]
        scan = partial(_excess, groups=groups[order], persons=persons[order], errors=errors)
        with ThreadPoolExecutor(workers()) as pool:
            total, freedom = np.vstack(list(pool.map(scan, np.array_split(codes, workers())))).T
        spread = errors.T @ errors / len(errors)
        mean, variance = freedom * np.trace(spread), 2 * freedom * (spread**2).sum()
        relative = np.maximum(variance, 1e-9) / np.maximum(3 * mean, 1e-9) ** 2
        # Wilson and Hilferty's cube root makes it about normal.
        scores = (np.cbrt(1 + total / np.maximum(mean, 1e-9)) - 1 + relative) / np.sqrt(relative)
        nats, doubt = np.array([total, np.sqrt(variance)]) / 2 / len(errors)
        return Excess(nats, doubt, np.where(mean > 1e-6, scores, 0))

    def telling(self, errors: Floats, persons: Ints) -> Floats:
        """The nats of each column that is beyond chance, and 0 for the others."""
        nats, _, scores = self.excess(errors, persons)
        trends = ((self._places.T @ errors) ** 2).max(axis=1) / (errors**2).sum(axis=0).max()
        bar = np.sqrt(2 * np.log(len(nats))) + CAUTION
        repeats = np.bincount(persons)[persons].mean()
        steep = trends / repeats > bar**2 + 2 * np.log(errors.shape[1])
        return np.asarray(np.maximum(nats * (scores > bar), steep * trends / 2 / len(errors)))

    def pairs(self, targets: Floats) -> Ints:
        """The pairs of `splits` whose product follows one of these errors."""
        rows = np.arange(0, len(targets), 1 + len(targets) // SCREENED_ROWS)
        splits = self.splits

        def strongest(target: Floats) -> Ints:
            return splits.strongest(splits.sums(target, rows), target[rows], PAIRS_PER_TARGET)

        with ThreadPoolExecutor(workers()) as pool:
            return np.unique(np.vstack(list(pool.map(strongest, targets.T))), axis=0)

    def products(self, pairs: Ints) -> Singles:
        return self.splits.values[:, pairs[:, 0]] * self.splits.values[:, pairs[:, 1]]

    def votes(self, errors: Floats, folds: Ints, voters: Ints) -> list[Floats]:
        """What these columns say together of each row's error, by their values and by trends.

        A secret can be spread so thinly over many columns that none shows it alone.
        """
        by_value = np.zeros_like(errors)
        add_votes(by_value, self._by_column[voters], folds, errors)
        outside = np.hstack([errors * (folds != fold)[:, None] for fold in range(FOLDS)])
        slopes = self._places.T @ outside.astype(np.float32)
        slopes[~np.isin(np.arange(len(slopes)), voters)] = 0
        by_fold = (self._places @ slopes).reshape(len(errors), FOLDS, -1)
        return [by_value, by_fold[np.arange(len(errors)), folds].astype(float) / len(errors)]

    @cached_property
    def _places(self) -> Singles:
        """Each cell's rank among its column's numbers, standardized; 0 where it has none."""
        places = np.zeros(self._by_column.shape, np.float32)
        for own, column, codes in zip(places, self.columns, self._by_column, strict=True):
            positions = np.append(np.nan, column.positions)
            counts = np.bincount(codes, minlength=len(positions)) * ~np.isnan(positions)
            order = np.argsort(positions)
            ranks = (np.cumsum(counts[order]) - counts[order] / 2)[np.argsort(order)]
            ranks = (ranks - counts.sum() / 2) * (counts > 0)
            own[:] = (ranks / (np.sqrt(counts @ ranks**2 / len(codes)) or 1))[codes]
        return places.T


def whitened(truth: Ints, chances: Floats) -> Floats:
    """A model's errors for each common value, so scaled that half their square is about nats."""
    prior = np.bincount(truth, minlength=chances.shape[1]) / len(truth)
    common = np.flatnonzero(prior >= min(COMMON, np.sort(prior)[-2]))
    return np.asarray(((truth[:, None] == common) - chances[:, common]) / np.sqrt(prior[common]))


@kernel
def _excess(codes: Ints, groups: Ints, persons: Ints, errors: Floats) -> Floats:
    """By column, χ² less its expected part, and its degrees of freedom. Rows come by person."""
    found, width, count = np.zeros((len(codes), 2)), errors.shape[1], groups.max() + 1
    for column in range(len(codes)):
        size = (codes[column].max() + 1) * count
        sums, own = np.zeros((size, width)), np.zeros((size, width))
        rows, people, last, across = (
            np.zeros(size),
            np.zeros(size),
            np.full(size, -1),
            np.zeros(size),
        )
        for row in range(len(errors)):
            cell = codes[column, row] * count + groups[row]
            if last[cell] != persons[row]:
                last[cell] = persons[row]
                people[cell] += 1
                for k in range(width):
                    own[cell, k] = sums[cell, k]
            product = 0.0
            for k in range(width):
                product += own[cell, k] * errors[row, k]
                sums[cell, k] += errors[row, k]
            across[cell] += 2 * product
            rows[cell] += 1
        for cell in range(size):
            if people[cell] > 1:
                found[column, 0] += across[cell] / (rows[cell] - 1)
                found[column, 1] += rows[cell] / (rows[cell] - 1) * rows[cell] / people[cell]
    return found


@kernel
def add_votes(votes: Floats, codes: Ints, folds: Ints, errors: Floats) -> None:
    """Each column adds the mean error of the rows in other folds that have the same value."""
    width = errors.shape[1]
    for own in codes:
        sums, rows = (
            np.zeros((own.max() + 1, FOLDS + 1, width)),
            np.zeros((own.max() + 1, FOLDS + 1)),
        )
        for row in range(len(errors)):
            for fold in (folds[row], FOLDS):
                rows[own[row], fold] += 1
                for k in range(width):
                    sums[own[row], fold, k] += errors[row, k]
        for row in range(len(errors)):
            code, fold = own[row], folds[row]
            weight = 1 / (rows[code, FOLDS] - rows[code, fold] + VOTE_DAMPING)
            for k in range(width):
                votes[row, k] += weight * (sums[code, FOLDS, k] - sums[code, fold, k])
