"""The mapping mechanism for wide tables: map the columns that bear on a secret, pass the rest."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from hideflow.arrays import Arrays, Ints, as_sparse
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import mapped
from hideflow.attacks.evidence.inspection import read_codes
from hideflow.attacks.evidence.numbers import denoise
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.evidence.view import View
from hideflow.attacks.inference import population
from hideflow.attacks.inference.wide import WideAttack
from hideflow.attacks.results import Audit
from hideflow.errors import BlockedError, InputError
from hideflow.guarantee import Check
from hideflow.mechanisms.draw import render
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.mechanisms.mapping import MECHANISM as JOINT
from hideflow.mechanisms.reduced.claims import MEMO, ever_mapped, exhibit
from hideflow.mechanisms.reduced.parts import draw_codes, narrowed
from hideflow.mechanisms.reduced.planning import plan_for
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.subspaces.search import MAX_COLUMNS
from hideflow.table.encoded import encode
from hideflow.table.job import Job
from hideflow.table.limits import check_attackable
from hideflow.wide.choice import Choice
from hideflow.wide.grouped import BY_ROW
from hideflow.wide.survey import Survey

MAX_CELLS = 50_000_000
MAX_DENOISED = 100
PULL_IN = 0.5


class ReducedMapping(Mechanism):
    by_row = (*BY_ROW, "critic")

    def estimate(self, cells: pa.Table, protection: Protection) -> Arrays:
        _check_policy(protection, cells.num_rows)
        table = encode(cells, protection)
        check_attackable(table.rows, int(table.labels.max()) + 1, " for a table that is reduced")
        return Survey.of(table).arrays

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        _check_policy(job.protection, job.cells.num_rows)  # the estimate may come from the cache
        return plan_for(job, Survey(**estimate), aim)

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        """A passed number leaves as its bin, like a mapped one."""
        table, memo = job.table, {MEMO: ever_mapped(job, plan["mapped"])}
        public = np.arange(len(table.keep), len(table.released))
        cells = render(job, draw_codes(job, plan, public, job.uniforms))
        if "indptr" not in plan:
            return Drawn(cells, memo=memo)
        return replace(JOINT.draw(narrowed(job, plan["mapped"]), plan), cells=cells, memo=memo)

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        table, choice = job.table, Choice(plan["mapped"], plan["links"])
        codes, true = read_codes(table, shown), table.tuples[table.symbols]
        _check_file(codes[job.past.drawn], true[job.past.drawn], choice)
        sight = Sight(job, View(table.released, codes), View(table.released, true))
        draw = partial(draw_codes, job, plan)
        wide = WideAttack(sight, choice, plan["telling"], plan["crossed"], draw)
        guesses = [*wide.guesses()]
        if "indptr" in plan:
            evidence = mapped.read(
                narrowed(job, choice.mapped), shown, as_sparse(plan), sampled=False
            )
            guesses += [
                replace(guess, attacker=f"{guess.attacker} (mapped columns)")
                for guess in population.attack(evidence)
            ]
        found = attack(sight, guesses)
        if 0 < choice.mapped.sum() <= MAX_DENOISED:
            found.reconstruction = denoise(narrowed(job, choice.mapped).table, shown)[0]
        found.exhibits.append(exhibit(table, choice, found.cost))
        found.checks += _remainder(wide, found, job.protection.budget.leakage, "retried" in plan)
        return found


def _remainder(wide: WideAttack, found: Audit, budget: float | None, retried: bool) -> list[Check]:
    if budget is None:
        return []
    shares = [finding.released.share for finding in found.findings]
    excess = max(share.high if budget else share.low for share in shares) - budget
    if excess <= 0 or (told := wide.remainder()) is None:
        return []
    check = Check(
        name="remainder",
        verdict="inconclusive",
        reason="Columns that were passed unchanged add to that.",
        tighten=PULL_IN,
        overlooked=not retried and told > excess / 2,
    )
    return [check]


def _check_policy(protection: Protection, rows: int) -> None:
    options, columns = protection.mapping, len(protection.public) + len(protection.keep)
    asked = {
        "mapping.caps": bool(options.caps),
        "mapping.known": bool(options.known),
        "isolation.group": protection.isolation.group > 1,
    }
    if keys := [key for key, present in asked.items() if present]:
        raise InputError(
            f"{' and '.join(keys)} can only be met by mapping all public columns together, and "
            "this table is reduced before solving. Set reduce = false under [wide], or release "
            "fewer columns."
        )
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} released columns are past the limit of {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Drop columns, or release a sample."
        )


def _check_file(shown: Ints, true: Ints, choice: Choice) -> None:
    if (shown < 0).any() or (shown != true)[:, ~choice.mapped].any():
        raise BlockedError("The file holds cells that the mapping could not have given.")


MECHANISM = ReducedMapping()
