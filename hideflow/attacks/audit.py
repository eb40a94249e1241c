"""Running the attacks on a released file."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from hideflow.attacks.evidence.inspection import measure_cost
from hideflow.attacks.evidence.mapped import Mapped, Whole
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.interface import Guess
from hideflow.attacks.registry import ATTACKERS, PROBES
from hideflow.attacks.results import Audit
from hideflow.attacks.scoring.certainty import Watch
from hideflow.attacks.scoring.judging import judge
from hideflow.compiled import one_blas_thread
from hideflow.guarantee import Exhibit
from hideflow.table.job import Job


def attack(sight: Sight, made: Iterable[Guess] | None = None) -> Audit:
    """Judge the listed attackers' `guesses`, or else those that the mechanism has `made`."""
    table, watch = sight.table, Watch(sight)
    whole = sight.whole if isinstance(sight, Mapped) else None
    cost = sight.cost or measure_cost(table, sight.release.codes)
    watched = map(watch.noted, guesses(sight) if made is None else made)
    audit = judge(watched, table, sight.past, cost, whole)
    audit.reconstruction = sight.reconstruction
    if whole:
        audit.exhibits.append(_sample(whole))
    audit.checks += watch.checks()
    audit.exhibits += watch.exhibits()
    return audit


def guesses(sight: Sight) -> Iterator[Guess]:
    """One at a time, as each can be large. With no secret in the table, there is none."""
    with one_blas_thread():
        for attacker in ATTACKERS if sight.table.secrets else ():
            yield from attacker.guesses(sight)


def probe(job: Job, shown: pa.Table, audit: Audit) -> None:
    for each in PROBES:
        each(job, shown, audit)


def _sample(whole: Whole) -> Exhibit:
    chosen, new = whole.chosen, whole.job.past.new
    counts = {"All rows": (len(new), chosen.typical.sum())}
    if new.any() and not new.all():
        counts["New rows"] = (new.sum(), new[chosen.rows].sum())
    return Exhibit(
        title="The attacked sample",
        basis="measured",
        text=[
            "Every row of the file was checked against the mapping and earlier releases, and "
            "counted for the distortion and for singling out.",
            "Attackers were scored on a sample of whole people that the secret key chose. Their "
            "intervals, and the sizes of the most exposed groups, are those of the sample. The "
            "attackers who need only counts of tuples learned from every row.",
        ],
        header=["", "In the file", "Scored"],
        rows=[[name, f"{rows:,}", f"{scored:,}"] for name, (rows, scored) in counts.items()],
    )
