"""Mining the file that ships, to confirm what the plan claims."""

import numpy as np
import pyarrow as pa

from hideflow.attacks.audit import attack as infer
from hideflow.attacks.evidence import written
from hideflow.attacks.evidence.inspection import measure_cost, read_codes
from hideflow.attacks.probes.isolation import Isolation, check, numbered
from hideflow.attacks.results import Audit, ColumnCost, Cost
from hideflow.guarantee import Check, Exhibit
from hideflow.mechanisms.rules.memo import Memo, MemoCodec
from hideflow.mechanisms.rules.setting import columns_of, is_first, section_of
from hideflow.mining.bitsets import pack
from hideflow.rules.rows import Rows
from hideflow.sources.baskets import COLUMN
from hideflow.table.job import Job


def audit(job: Job, shown: pa.Table, memo: Memo) -> Audit:
    attack = Isolation.of(job.cells, shown, section_of(job), columns_of(job))
    cost, changes = _changes(attack)
    if job.protection.has_baskets:
        found = Audit(cost=cost)
    elif job.protection.private:
        found = infer(written.read(job, shown))
    else:
        found = Audit(cost=measure_cost(job.table, read_codes(job.table, shown)))
    found.checks += attack.checks()
    if not is_first(job):
        found.checks += _later(job, attack, memo)
    if job.past.drawn.any():
        found.checks.append(attack.chance_check(attack.survey.best_chance))
    found.exhibits += [*attack.exhibits(), changes]
    return found


def _later(job: Job, attack: Isolation, memo: Memo) -> list[Check]:
    """The recipient has the earlier releases, so only twins that all of them had still count."""
    codec, survey, k = MemoCodec(attack.catalog.names, job.noise), attack.survey, attack.section.k
    earlier = codec.read(job.past.memo, attack.sensitive)
    listed = codec.read(memo, attack.sensitive)
    rows = Rows(attack.released)
    new, any_new = pack(job.past.drawn), job.past.drawn.any()
    remainders = [pack(job.past.batches >= batch) for batch in np.unique(job.past.batches)[1:]]
    shown, lonely = [], []
    for rule, number in attack.sensitive.items():
        joint, given, _ = rows.counts(rule, new)
        rests = np.array([rows.counts(rule, since) for since in remainders]).reshape(-1, 3)
        if survey.thresholds.strong(rests[:, 0], rests[:, 1]).any() or (
            rule in listed and joint and survey.thresholds.confident(joint, given)
        ):
            shown.append(number)
        twins = earlier.get(rule, [])
        # A file with no new rows is part of the earlier ones, so it tells nothing new.
        equal = [t for t in twins if not any_new or (rows.counts(t) == rows.counts(rule)).all()]
        if (twins or survey.twins(rule)) and len(equal) + 1 < k:
            lonely.append(number)
    return [
        check(
            "new rows",
            not shown,
            "A recipient who subtracts the earlier releases finds no hidden rule in the rest.",
            f"A recipient who subtracts the earlier releases finds {numbered(shown)} in the rest.",
        ),
        check(
            "blindage",
            not lonely,
            "Comparing this release with earlier ones singles out no rule beyond what k allows.",
            f"Comparing this release with earlier ones leaves {numbered(lonely)} among fewer than "
            f"{k} rules. Blindage cannot be added to rows that were released, so lower k.",
        ),
    ]


def _changes(attack: Isolation) -> tuple[Cost, Exhibit]:
    """A substitution is one changed item."""
    before, after = attack.original.matrix, attack.released.matrix
    removed, added = (before > after).sum(axis=1), (after > before).sum(axis=1)
    swapped, changed = int(np.minimum(removed, added).sum()), np.maximum(removed, added)
    items = max(1, len(attack.original.items))
    share = min(1.0, changed.sum() / items)
    shift = np.abs(before.sum(axis=0) / items - after.sum(axis=0) / max(1, after.nnz)).sum() / 2
    column = ColumnCost(
        column=COLUMN, changed=share, histogram_shift=shift, bins=None, binning_error=None
    )
    cost = Cost(
        distortion=share, cells_changed=share, rows_changed=(changed > 0).mean(), columns=[column]
    )
    counts = [removed.sum() - swapped, added.sum() - swapped, swapped, changed.sum(), items]
    return cost, Exhibit(
        title="Items changed",
        basis="measured",
        header=["Removed", "Added", "Substituted", "In all", "Items in the source"],
        rows=[[f"{count:,}" for count in counts]],
    )
