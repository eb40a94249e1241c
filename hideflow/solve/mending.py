"""Bringing the outputs that a solver left a little over a cap to just under it.

Each takes in some of the outputs that have room. That step depends on y alone, so it cannot add
to any leakage.
"""

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import kernel
from hideflow.solve.problem import Problem


def mend(problem: Problem, mapping: SparseMatrix) -> "SparseMatrix | None":
    """The mapping with every cap met, or None if some block has too little room."""
    p_y, blocks = np.asarray(problem.p_x @ mapping), problem.distance.output_blocks
    limits = np.array([cap.limit for cap in problem.caps])
    over = (problem.certainties(mapping) - limits).max(axis=1)
    need, room = p_y * np.maximum(over, 0) * (1 + 1e-6), p_y * np.maximum(-over, 0)
    # Outputs with little room would have to give much, so each gives by the square of its own.
    weights = room * -over
    share = np.bincount(blocks, need) / np.maximum(np.bincount(blocks, weights), 1e-300)
    offers = weights * share[blocks] * (1 + 1e-6)
    if (offers > room).any():
        return None
    donors, takers, given = _match(
        np.flatnonzero(offers), np.flatnonzero(need), offers, need, blocks
    )
    moves = sparse.csr_array((given / room[donors], (donors, takers)), shape=(len(p_y), len(p_y)))
    mended = sparse.csr_array(mapping @ (moves + sparse.diags_array(1 - moves.sum(axis=1))))
    mended.sort_indices()
    return mended if problem.obeys_caps(mended) else None


@kernel
def _match(
    donors: Ints, takers: Ints, offers: Floats, needs: Floats, blocks: Ints
) -> tuple[Ints, Ints, Floats]:
    """Fill each need in turn from the next offers of its block. This uses up both arrays."""
    most = len(donors) + len(takers)
    sources, ends, amounts = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    size = at = 0
    for taker in takers:
        while at < len(donors) and needs[taker] > 0 and blocks[donors[at]] <= blocks[taker]:
            donor = donors[at]
            if blocks[donor] == blocks[taker]:
                amount = min(offers[donor], needs[taker])
                sources[size], ends[size], amounts[size] = donor, taker, amount
                size += 1
                offers[donor] -= amount
                needs[taker] -= amount
            if needs[taker] > 0 or offers[donor] <= 0:
                at += 1
    return sources[:size], ends[:size], amounts[:size]
