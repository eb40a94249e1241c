"""Between the whole table and its mapped columns."""

from dataclasses import replace

import numpy as np

from hideflow.arrays import Arrays, Flags, Ints, as_sparse
from hideflow.mechanisms.draw import pick_outputs
from hideflow.table.job import Job
from hideflow.table.tally import distinct_rows
from hideflow.wide.critic import draw_chosen
from hideflow.wide.student import Uniforms


def narrowed(job: Job, mapped: Flags) -> Job:
    """As if the passed columns were dropped. As kept ones, they would let nothing move."""
    public = [job.table.released[j].name for j in np.flatnonzero(mapped)]
    return replace(job, protection=job.protection.model_copy(update={"public": public}))


def with_kept(job: Job, mapped: Flags) -> Ints:
    """The released columns of the narrowed table."""
    return np.append(np.arange(len(job.table.keep)), np.flatnonzero(mapped))


def draw_codes(job: Job, plan: Arrays, columns: Ints, uniforms: Uniforms) -> Ints:
    """The codes of these released columns, which are sorted and include all the mapped ones."""
    table = job.table
    if "indptr" not in plan:
        return draw_chosen(table, plan, columns, uniforms)
    tuples, symbols = distinct_rows(table.tuples[:, with_kept(job, plan["mapped"])])
    outputs = pick_outputs(as_sparse(plan), symbols[table.symbols], uniforms("mapping"))
    codes = table.tuples[:, columns][table.symbols]
    codes[:, plan["mapped"][columns]] = tuples[outputs, len(table.keep) :]
    return codes
