"""Every filter's guess at the true numbers, from one release."""

from functools import cached_property

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.numeric.informed import FOLDS, Informed, Population
from hideflow.numeric.moments import Pair, Units, blocks, filled
from hideflow.numeric.regression import Blend
from hideflow.numeric.spectral import Spectrum, error_bounds

SAMPLE_ROWS = 20_000
LEAST_PERSONS = 4 * FOLDS  # fewer teach an attacker nothing
ITSELF, WIENER = "the release itself", "Wiener filter"
STRATEGIES = {
    "spectral filter, strategy 1": 1,
    "spectral filter, strategy 2": 2,
    "spectral filter, optimal threshold": 3,
}
TRAINED = ("trained linear filter", "mixture denoiser", "all filters blended")


class Original:
    """The true numbers, and what attackers learn from them once for any number of releases."""

    def __init__(self, values: Floats, persons: Ints | None = None) -> None:
        self.values, self.units = values, Units.of(values)
        owners = np.arange(len(values)) if persons is None else persons
        people, self.persons = np.unique(owners, return_inverse=True)
        shuffle = np.random.default_rng(0).permutation
        self.folds = shuffle(len(people))[self.persons] % FOLDS
        self.sample = shuffle(len(values))[:SAMPLE_ROWS]

    def truth(self, rows: slice | Ints) -> Floats:
        return self.units.standard(self.values[rows])

    @cached_property
    def populations(self) -> list[Population]:
        if len(np.unique(self.persons[self.sample])) < LEAST_PERSONS:
            return []
        folds, truth = self.folds[self.sample], self.truth(self.sample)
        return [Population.outside(fold, folds, truth) for fold in range(FOLDS)]


class Filters:
    """Guesses are in standard units, and come a block at a time so that memory stays bounded."""

    def __init__(
        self, original: Original, released: Floats, noise: Floats | None, clues: Floats | None
    ) -> None:
        self.original, self.released, self.clues = original, released, clues
        self.blocks = list(blocks(*released.shape))
        spread = original.units.spread
        varies = spread > 0
        if noise is not None:
            noise = noise[np.ix_(varies, varies)] / spread[varies] / spread[varies, None]
        self.gappy = ~np.asarray(np.isfinite(released).all(axis=0))[varies]
        self.complete = bool(np.isfinite(original.values)[:, varies].all())
        self.pair = Pair.of(
            (filled(original.truth(rows)), filled(self._seen(rows))) for rows in self.blocks
        )
        self.spectrum = Spectrum.of(self.pair.release, noise)
        self.informed: list[Informed] = []
        self.blends: list[Blend] = []
        if original.populations:
            self._train(original.sample)

    def facts(self, name: str) -> tuple[int | None, float | None, float | None]:
        """A spectral filter's k, and the bounds on its error."""
        if name not in STRATEGIES:
            return None, None, None
        k = self.spectrum.rank(STRATEGIES[name])
        return (k, *error_bounds(self.pair, k)) if self.complete else (k, None, None)

    def guesses(self, rows: slice) -> dict[str, Floats]:
        seen = filled(self._seen(rows))
        guesses = {ITSELF: seen}
        for name, strategy in STRATEGIES.items():
            guesses[name] = self.spectrum.project(seen, self.spectrum.rank(strategy))
        if not self.informed:
            return guesses | {WIENER: self.spectrum.wiener(seen)}
        stacked, folds = self._stacked(rows), self.original.folds[rows]
        blended = [blend(stacked[j], folds) for j, blend in enumerate(self.blends)]
        others = [*stacked[:, 1:].transpose(1, 2, 0), np.column_stack(blended)]
        return guesses | dict(zip((WIENER, *TRAINED), others, strict=True))

    def _train(self, sample: Ints) -> None:
        features, folds = self._features(sample), self.original.folds[sample]
        self.informed = [Informed.fit(p, features) for p in self.original.populations]
        for guesses, truth in zip(
            self._stacked(sample), self.original.truth(sample).T, strict=True
        ):
            self.blends.append(Blend.fit(guesses, truth, folds, FOLDS))

    def _stacked(self, rows: slice | Ints) -> Floats:
        """By column, then filter, then row: the release, the Wiener filter and the trained two."""
        features, folds = self._features(rows), self.original.folds[rows]
        seen = features[:, : len(self.gappy)]
        stacked = np.array([seen, self.spectrum.wiener(seen), seen, seen])
        for fold, informed in enumerate(self.informed):
            stacked[2:, folds == fold] = informed(features[folds == fold])
        return np.ascontiguousarray(stacked.transpose(2, 0, 1))

    def _seen(self, rows: slice | Ints) -> Floats:
        return self.original.units.standard(self.released[rows])

    def _features(self, rows: slice | Ints) -> Floats:
        seen = self._seen(rows)
        parts = [filled(seen), np.isnan(seen[:, self.gappy])]
        if self.clues is not None:
            clues = self._clue_units.standard(self.clues[rows])
            parts.append(filled(clues))
        return np.hstack(parts)

    @cached_property
    def _clue_units(self) -> Units:
        assert self.clues is not None
        return Units.of(self.clues)
