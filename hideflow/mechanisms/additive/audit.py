"""The audit of a noisy release: first recover the numbers, then infer from all that is seen."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import written
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.inference import codes, curves
from hideflow.attacks.inference.forest import with_forest
from hideflow.attacks.inference.pairs import with_pairs
from hideflow.attacks.interface import Guess
from hideflow.attacks.probes import reconstruction, recovery
from hideflow.attacks.results import Audit, Cost, Finding, Reconstruction
from hideflow.attacks.scoring.judging import judge
from hideflow.mechanisms.additive.columns import Numbers
from hideflow.mechanisms.additive.cost import column_exhibit, measure_cost
from hideflow.mechanisms.additive.side import side_features
from hideflow.numeric.filters import Original
from hideflow.numeric.moments import filled
from hideflow.solve.problem import deterministic
from hideflow.sources.values import try_numbers
from hideflow.table.job import Job


class Auditor:
    """Attacks any number of candidate releases of one table."""

    def __init__(self, job: Job, numbers: Numbers) -> None:
        self.job, self.numbers = job, numbers

    @cached_property
    def _original(self) -> Original:
        """Within the ranges, or clipping one outlier would pass for protecting everyone."""
        return Original(self.numbers.clipped, self.job.table.persons)

    def reconstruct(self, shown: pa.Table, noise: Floats) -> tuple[list[Reconstruction], Floats]:
        """Of all rows, and then of the new ones, which a recipient can tell from the rest."""
        released, new = self.numbers.read(shown), self.job.past.new
        clues, names = self._clues(shown, released), self.numbers.names
        found, filtered = reconstruction.attack(
            self._original, released, noise, names=names, clues=clues
        )
        if new.all() or not np.any(filled(self._original.truth(np.flatnonzero(new)))):
            return [found], filtered
        later = reconstruction.attack(
            self._original, released, noise, names=names, clues=clues, scored=new
        )[0]
        return [found, later], filtered

    def rehearse(self, shown: pa.Table, filtered: Floats) -> list[Finding]:
        """The audit's main attackers, spared the work of attacking the original too."""
        view = written.view_of(self.job.table.released, shown, filtered)
        sight = Sight(self.job, view, view)
        learner = sight.on_release
        chances = [learner.sample.held_out(each) for each in (learner.linear, learner.counted)]
        chances += [with_pairs(self.job.table, view, learner), curves.chances(view, learner)]
        chances.append(with_forest(view, learner))
        by_code = codes.chances(sight, view), codes.looked_up(sight, view)
        chances += [each for each in by_code if each is not None]
        guesses = [Guess("rehearsal", each, each) for each in chances]
        nothing = Cost(distortion=0, cells_changed=0, rows_changed=0, columns=[])
        return judge(guesses, self.job.table, self.job.past, nothing).findings

    def _clues(self, shown: pa.Table, released: Floats) -> Floats:
        table, past, names = self.job.table, self.job.past, self.numbers.names
        others = [shown[c.name].combine_chunks() for c in table.released if c.name not in names]
        clues = [side_features(others, past.batches[:, None], np.arange(table.rows))]
        for held in past.held:  # an edited record's earlier draw, which averages with this one
            if held.name in names:
                j = names.index(held.name)
                kind = self.numbers.columns[j].rule.kind
                assert kind != "category"
                clues.append(filled(try_numbers(held.cells, kind)[0] - released[:, j])[:, None])
        if table.person_ids is not None and (self.job.protection.release_id or past.release_id):
            totals = deterministic(table.persons).T @ filled(self.numbers.units.standard(released))
            clues.append((np.asarray(totals) / np.bincount(table.persons)[:, None])[table.persons])
        return np.hstack(clues)


def audit(job: Job, shown: pa.Table, noise: Floats) -> Audit:
    numbers = Numbers.of(job.table)
    found, filtered = Auditor(job, numbers).reconstruct(shown, noise)
    sight = written.read(job, shown, denoised=(found[0], filtered))
    result = attack(replace(sight, cost=measure_cost(job, numbers, shown, sight.located.codes)))
    result.exhibits.append(column_exhibit(numbers, shown, found[0].columns))
    if least := job.protection.noise.reconstruction:
        for each, rows in zip(found, ("", " in the new rows"), strict=False):
            result.checks += recovery.checks(each, least, rows)
    return result
