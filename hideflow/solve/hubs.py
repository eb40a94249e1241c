"""Choosing the outputs for a mapping in which each one must be shared.

That choice is facility location with a least load, which is NP-hard, so it is greedy: close the
emptiest outputs and send their inputs to the nearest open ones, until all are full enough.
"""

from dataclasses import replace

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.solve.problem import Distance
from hideflow.solve.scan import Scanner

CLOSED_AT_ONCE = 0.08  # of the outputs that are too empty
FULL_ENOUGH = 0.7  # of the quota; the solver finds the rest among the neighbours
MOST_RESERVED = 0.9  # of a block's mass, so that its quotas leave the solver room
TIE_BREAK = 0.01  # of the cost of changing one column


def choose_quotas(p_x: Floats, distance: Distance, quota: float, filled: Flags) -> Floats:
    """Each output's least P(y), or NaN where it is closed. Those already `filled` stay open."""
    blocks, nearest = distance.output_blocks, np.arange(len(p_x))
    room = MOST_RESERVED * np.bincount(blocks, p_x)
    is_open = np.ones(len(p_x), bool)
    # Among equally empty outputs, those with common values have the most neighbours.
    typical = sum(np.log(np.bincount(codes, p_x)[codes]) for codes in distance.outputs.T)
    while True:
        loads = np.bincount(nearest, p_x, len(p_x))
        needy = is_open & ~filled
        crowded = (quota * np.bincount(blocks, needy) > room)[blocks]
        empty = np.flatnonzero(
            needy & (loads < np.where(crowded, quota / MOST_RESERVED, FULL_ENOUGH * quota))
        )
        empty = empty[np.lexsort((np.asarray(typical)[empty], loads[empty].round(12)))]
        closing = _sparing_the_last(empty, blocks, is_open)
        if not len(closing):
            break
        is_open[closing[: int(np.ceil(CLOSED_AT_ONCE * len(closing)))]] = False
        moved, hubs = np.flatnonzero(~is_open[nearest]), np.flatnonzero(is_open)
        # A tie goes to the output that these inputs are likeliest to save.
        merit = np.where(needy & (loads < quota), loads / quota, 0)[hubs]
        nearest[moved] = hubs[
            _nearest(distance.onto(hubs), moved, -TIE_BREAK * distance.unit * merit)
        ]
    shared = room / np.maximum(np.bincount(blocks, needy), 1)
    return np.where(is_open, needy * np.minimum(quota, shared[blocks]), np.nan)


def _sparing_the_last(candidates: Ints, blocks: Ints, is_open: Flags) -> Ints:
    """Without the last candidate of each block that has no other open output."""
    others = np.bincount(blocks, is_open) - np.bincount(blocks[candidates], None, blocks[-1] + 1)
    lasts = len(candidates) - 1 - np.unique(blocks[candidates[::-1]], return_index=True)[1]
    return np.delete(candidates, lasts[others[blocks[candidates[lasts]]] == 0])


def _nearest(distance: Distance, inputs: Ints, prices: Floats) -> Ints:
    chosen = replace(
        distance, inputs=distance.inputs[inputs], input_blocks=distance.input_blocks[inputs]
    )
    edges = Scanner(chosen).cheapest(np.ones((len(inputs), 1)), prices[:, None], 0.0)
    return edges.outputs[edges.starts[:-1]].astype(np.int64)
