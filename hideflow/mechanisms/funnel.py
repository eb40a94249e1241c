"""The privacy funnel: rows are merged into groups, and each cell shows its group's values."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Arrays, Ints, SparseMatrix, as_arrays, as_sparse
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import merged
from hideflow.attacks.results import Audit
from hideflow.errors import BlockedError, InputError
from hideflow.estimate.conditional import Estimate
from hideflow.estimate.conditional import estimate as estimated
from hideflow.funnel.search import check_work, fits
from hideflow.guarantee import Check, Claim, Exhibit, Guarantee
from hideflow.information import entropy
from hideflow.mechanisms.grouping import Grouper
from hideflow.mechanisms.implications import implications
from hideflow.mechanisms.interface import Drawn, Mechanism, Plan
from hideflow.mechanisms.margin import value_count
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.sources.values import as_text
from hideflow.table.encoded import check_estimable, encode
from hideflow.table.job import Job
from hideflow.table.sets import spell_sets
from hideflow.table.tally import distinct_rows

LIMITS = (
    "The figures are for what the released columns together tell, on average, someone who knows "
    "nothing else about a person. Every set holds the true value, so someone who knows a few "
    "columns can often pick a person's row out of its group and read the rest. It is not "
    "anonymization: a row with no set is a real row. The figures rest on an estimate of the "
    "distribution, and an audit can refute a budget but not prove it."
)
METHOD = [
    "Rows were merged into groups. A cell such as {A, B} lists the values of its group, one of "
    "which was the row's own when it was first released. Numbers and dates are given as ranges.",
    "Rows were merged because of their values, and a set's members need not be equally likely. "
    "Dropping the rows with sets, or splitting them evenly, biases counts and associations.",
]
SLACK = 1e-9  # bits


class PrivacyFunnel(Mechanism):
    """Nothing is drawn by chance: a row's cells follow from its tuple."""

    maps_tuples = True

    def estimate(self, cells: pa.Table, protection: Protection) -> Arrays:
        check_estimable(table := encode(cells, protection))
        # Past the limit, only a release with few new rows goes on, so `solve` must look first.
        within = fits(table.distance.input_blocks, value_count(table))
        return vars(estimated(table)) if within else {}

    def solve(self, job: Job, estimate: Arrays, aim: Aim) -> Plan:
        table, drawn, options = job.table, job.past.drawn, job.protection.funnel
        check_work(table.distance.input_blocks[np.unique(table.symbols[drawn])], value_count(table))
        found = Estimate(**estimate) if estimate else estimated(table)
        grouper = Grouper(table, found, drawn if drawn.any() else ~drawn)
        margin, problem = grouper.margin, grouper.margin.problem
        if not problem.entropies.all():
            raise InputError("A private column has nothing to hide in the rows to release.")
        if drawn.any():
            mapping = channel = grouper.mapping(grouper.choose(options, aim.leakage))
        else:
            mapping, channel = problem.nearest, _as_carried(job)
        bits, extra = problem.leakages(channel), margin.extra(channel)
        secrets = margin.described(bits, extra)
        worst = max(secrets, key=lambda secret: secret.share)
        kept, whole = _information(job, mapping), entropy(problem.p_x)
        claims = [_kept(kept, whole, all_rows=bool(drawn.all()))] if drawn.any() else []
        guarantee = Guarantee(
            leakage=worst.share,
            leakage_bits=worst.bits,
            unprotected_bits=worst.unprotected_bits,
            secrets=secrets,
            claims=claims + implications(problem.p_x, problem.secrets, channel, secrets),
            limits=LIMITS,
            method=METHOD,
        )
        return Plan(as_arrays(mapping), guarantee, margin.projected(bits, extra))

    def draw(self, job: Job, plan: Arrays) -> Drawn:
        table, first_of = job.table, as_sparse(plan).indices.astype(np.int64)
        groups = np.unique(first_of, return_inverse=True)[1]
        cells = {}
        for column, codes in zip(table.public, table.distance.inputs.T, strict=True):
            group, code = np.divmod(np.unique(groups * column.size + codes), column.size)
            members, ends = code.tolist(), np.cumsum(np.bincount(group)).tolist()
            spelled = spell_sets(column, [tuple(members[a:b]) for a, b in pairwise([0, *ends])])
            cells[column.name] = spelled.take(groups[table.symbols])
        return Drawn(pa.table(cells), table.symbols, first_of[table.symbols])

    def audit(self, job: Job, shown: pa.Table, plan: Arrays) -> Audit:
        drawn, expected = job.past.drawn, self.draw(job, plan).cells
        for name in expected.column_names:
            if not as_text(shown[name].filter(drawn)).equals(as_text(expected[name].filter(drawn))):
                raise BlockedError(f"The file's sets in {name!r} are not those of the groups.")
        view = merged.read_view(job, shown)
        found = attack(merged.read(job, view, as_sparse(plan)))
        found.checks.append(_check_information(job, view.symbols))
        found.exhibits.append(_exhibit(job, view))
        return found


def _as_carried(job: Job) -> SparseMatrix:
    """P(cells | x) in a file that has no new row."""
    table, carried = job.table, job.past.carried or pa.table({})
    codes = [as_text(c).dictionary_encode(null_encoding="encode").indices for c in carried.columns]
    shown = distinct_rows(np.column_stack([job.past.batches, *codes]))[1]
    shares = 1 / np.bincount(table.symbols)[table.symbols]
    return sparse.csr_array((shares, (table.symbols, shown)))


def _entropy(symbols: Ints) -> float:
    return entropy(np.bincount(symbols) / max(len(symbols), 1))


def _information(job: Job, mapping: SparseMatrix) -> float:
    return _entropy(mapping.indices[job.table.symbols[job.past.drawn]].astype(np.int64))


def _kept(bits: float, whole: float, *, all_rows: bool) -> Claim:
    rows = "rows" if all_rows else "new rows"
    text = f"The release keeps {bits:.2f} of the {whole:.2f} bits of information in its {rows}."
    return Claim(name="information_bits", value=bits, basis="computed", text=text)


def _check_information(job: Job, shown: Ints) -> Check:
    """I(X;Y) is H(Y), counted from the file's own cells."""
    drawn = job.past.drawn
    if not drawn.any():
        return Check(name="funnel", verdict="pass", reason="Every row keeps its earlier cells.")
    kept = _entropy(shown[drawn])
    least = job.protection.funnel.least_bits(_entropy(job.table.symbols[drawn])) or 0
    enough = kept >= least - SLACK
    against = f", {'and' if enough else 'but'} {least:.2f} were asked for" * (least > 0)
    reason = f"Every new set holds its row's true value. The cells keep {kept:.2f} bits{against}."
    return Check(name="funnel", verdict="pass" if enough else "fail", reason=reason)


def _exhibit(job: Job, view: merged.SetView) -> Exhibit:
    kept = len(job.table.keep)
    sizes = view.sizes[:, kept:]
    rows = [
        [column.name, f"{(own == 1).mean():.1%}", f"{own.mean():.2f}", str(column.size)]
        for column, own in zip(job.table.public, sizes.T, strict=True)
    ]
    text = (
        f"The table's {len(job.table.tuples):,} different rows appear as "
        f"{view.symbols.max() + 1:,}. {(sizes == 1).all(axis=1).mean():.1%} of rows have no set."
    )
    header = ["Column", "Cells with one value or bin", "Mean values in a cell", "Values in all"]
    return Exhibit(title="Merged values", basis="measured", text=[text], header=header, rows=rows)


MECHANISM = PrivacyFunnel()
