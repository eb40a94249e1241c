"""The search for better outputs, in shards of similar tuples that are cut anew each round."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.solve.moves import LOGS, MASS, OFFSET
from hideflow.solve.scan import Codes, Metric, Singles, add_column

SHARD_TUPLES = 1024
PROPOSALS = 8
CHUNK_ROWS = 128
TRIAL_MASS = 0.3  # the part of an input that an output should have room for
PLACE_BITS = 0xFFF  # the low bits of a cost, which give way to the output's place in its shard
NOWHERE = 0x7FFFFFFF


@dataclass(frozen=True)
class Shard:
    """Tuples, each as an input and as an output."""

    metric: Metric
    codes: Codes  # the block, and then the columns in the order by which the rows are sorted
    masses: Singles
    weighted: Singles  # β P(s|x)
    own: Singles  # Σ β P(s|x) log P(s|x)
    pools: Singles


def cut(by_column: Codes, columns: Ints, random: np.random.Generator) -> list[Ints]:
    """Sort the tuples by these columns, each turned by chance, and cut that into runs."""
    size = by_column.shape[1]
    keys, place_bits = np.zeros(size, np.int64), size.bit_length()
    room = 63 - place_bits
    for codes in (by_column[j] for j in columns):
        bits = int(codes.max()).bit_length()
        if (room := room - bits) < 0:
            break
        keys <<= bits
        keys |= codes ^ np.int32(random.integers(1 << bits))
    order = np.sort(keys << place_bits | np.arange(size)) & ((1 << place_bits) - 1)
    first = SHARD_TUPLES if size <= SHARD_TUPLES else int(random.integers(SHARD_TUPLES)) + 1
    return np.split(order, range(first, size, SHARD_TUPLES))


def propose(shard: Shard) -> tuple[Codes, Singles]:
    """For each input, promising outputs and their distances.

    The outputs are dealt into hands, and an input takes the best of each hand. That needs no
    sorting, and differs little from taking the best few of all.
    """
    size, values = shard.weighted.shape
    dealt = np.argsort(np.arange(size) % PROPOSALS, kind="stable").astype(np.int32)
    codes, pools = shard.codes[dealt].T.copy(), shard.pools[dealt].T.copy()
    outputs, distances = np.empty((size, PROPOSALS), np.int32), np.empty((size, PROPOSALS), "f4")
    terms = (TRIAL_MASS * shard.masses, shard.own, pools[MASS], pools[OFFSET])
    for first in range(0, size, CHUNK_ROWS):
        fits = shard.weighted[first : first + CHUNK_ROWS] @ pools[LOGS : LOGS + values]
        _cheapest(first, fits, shard.codes, codes, dealt, *shard.metric, *terms, outputs, distances)
    return outputs, distances


@kernel
def _cheapest(
    first: int,
    fits: Singles,
    inputs: Codes,
    codes: Codes,
    dealt: Codes,
    weights: Floats,
    tables: Floats,
    starts: Ints,
    widths: Ints,
    trials: Singles,
    own: Singles,
    received: Singles,
    offsets: Singles,
    outputs: Codes,
    distances: Singles,
) -> None:
    columns, size = len(weights), len(dealt)
    hand = -(-size // PROPOSALS)
    partial = np.zeros((columns + 1, size), np.float32)
    keys = np.full(PROPOSALS * hand, NOWHERE, np.int32)
    apart, blocks, hands = partial[columns], codes[0], keys.reshape(PROPOSALS, hand)
    for x in range(first, first + len(fits)):
        shared = 0
        while x > first and shared < columns and inputs[x, shared + 1] == inputs[x - 1, shared + 1]:
            shared += 1
        for j in range(shared, columns):
            code = inputs[x, j + 1]
            row = tables[starts[j] + code * widths[j] :][: widths[j]]
            add_column(partial[j + 1], partial[j], codes[j + 1], code, weights[j], row)
        fit, trial, mine, block = fits[x - first], trials[x], own[x], inputs[x, 0]
        for y in range(size):
            cost = apart[y] + offsets[y] - (mine - fit[y]) * received[y] / (received[y] + trial)
            # As an integer of the same order, whose minimum compiles to vector instructions.
            bits = np.float32(cost).view(np.int32)
            key = np.int32((bits ^ (bits >> 31) & NOWHERE) & ~PLACE_BITS | y)
            keys[y] = key if blocks[y] == block else np.int32(NOWHERE)
        for c in range(PROPOSALS):
            least = np.int32(NOWHERE)
            for k in range(hand):
                least = min(least, hands[c, k])
            at = least & PLACE_BITS
            outputs[x, c], distances[x, c] = (x, 0) if least == NOWHERE else (dealt[at], apart[at])
