"""Attackers who read all the columns of a wide release together, mapped and passed."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence.sight import Sight, of_the_same_person
from hideflow.attacks.inference.population import pooled
from hideflow.attacks.interface import Guess
from hideflow.wide.additive import Features, weighed
from hideflow.wide.choice import Choice
from hideflow.wide.crossed import merged, telling_pairs, with_cells
from hideflow.wide.forest import boosted
from hideflow.wide.reading import read, score_steps
from hideflow.wide.screen import Screen
from hideflow.wide.student import Student, Uniforms

ALL_MODELLED = 64  # with no more columns than this, none has to pass a screening first
NOTABLY_FAINT = 0.002


class WideAttack:
    """`draw` gives some columns' codes under the mapping.

    The `telling` columns of the original bore on the secrets, and its `crossed` pairs cell by cell.
    """

    def __init__(
        self,
        sight: Sight,
        choice: Choice,
        telling: Ints,
        crossed: Ints,
        draw: Callable[[Ints, Uniforms], Ints],
    ) -> None:
        self._sight, self._choice, self._draw = sight, choice, draw
        table, count = sight.table, len(choice.mapped)
        self._telling = np.union1d(np.flatnonzero(choice.mapped), telling)
        self._start = np.arange(count) if count <= ALL_MODELLED else self._telling
        context, codes = [*sight.context], sight.release.codes
        if sight.links_rows:
            features = Features([table.released[j] for j in self._start], table.labels)
            context += of_the_same_person(features.of(codes[:, self._start]), table.persons)
        self._after = read(table, Screen(table.released, codes), sight.folds, self._start, context)
        self._crossed = merged(crossed, telling_pairs(table, codes, self._after.chances))
        self._shows_new_pair = len(self._crossed) > len(crossed)

    def remainder(self) -> float | None:
        """At most the share that mapping more columns or pairs would hide; None if none tells."""
        sight, table, found = self._sight, self._sight.table, self._after
        if self._shows_new_pair:
            return 1.0
        if len(self._start) > len(self._telling):  # nothing was screened
            screen = Screen(table.released, sight.release.codes)
            found = read(table, screen, sight.folds, self._telling)
        wider = self._choice.widened(table, found)
        if wider.exceeds(self._choice):
            return float(found.told[wider.mapped & ~self._choice.mapped].sum() + found.paired.sum())
        return 0.0 if found.faint > NOTABLY_FAINT else None

    def guesses(self) -> Iterator[Guess]:
        sight, table, after = self._sight, self._sight.table, self._after
        seen = np.union1d(after.modelled, np.append(np.flatnonzero(after.told), after.pairs))
        seen = seen if len(seen) else np.arange(1)
        true, shown = sight.original.codes, sight.release.codes
        screen = Screen([table.released[j] for j in seen], true[:, seen])
        before = read(table, screen, sight.folds, range(len(seen)))
        yield Guess("logistic regression", after.additive, before.additive)
        yield Guess("boosted trees, with every pair of columns", after.chances, before.chances)
        if len(pairs := self._crossed):
            names = " with ".join(repr(table.released[j].name) for j in pairs[0])
            yield Guess(
                f"counts of pairs of columns, such as {names}",
                with_cells(table, shown, after.chances, pairs, sight.folds, (true, before.chances)),
                with_cells(table, true, before.chances, pairs, sight.folds),
            )

        student = Student(table, seen, sight.folds, before.lift, before.model)
        plain = student.at_face_value(shown[:, seen])
        yield Guess("model of the original", plain, before.chances)
        if not self._choice.mapped.any():
            return
        practised = student.attack(lambda lots: self._draw(seen, lots), [shown[:, seen]])[0]
        opinions = [np.log(chances + 1e-9) for chances in (practised, plain, after.chances)]
        informed = weighed(table.labels, [own - own.mean(axis=0) for own in opinions])
        yield Guess("network that practised on the mapping", informed, before.chances)
        if sight.links_rows:
            both = (pooled(c, table.persons, table.labels) for c in (informed, before.chances))
            yield Guess("the same, pooling a person's rows", next(both), next(both))
        yield self._insider(before.chances, informed)

    def _insider(self, known: Floats, informed: Floats) -> Guess:
        """Seeing how a row was changed should teach nothing to one who knows all its columns."""
        sight, mapped = self._sight, self._choice.mapped
        changed = sight.release.codes[:, mapped] != sight.original.codes[:, mapped]
        clues = [score_steps(known), score_steps(informed), sparse.csr_array(changed * 1.0)]
        design = sparse.csr_array(sparse.hstack(clues, format="csr"))
        learned = boosted(design, known, sight.table.labels, sight.folds)
        names = [column.name for column in sight.table.released]
        return Guess("knows all columns", learned, known, names, known, drawn_only=True)
