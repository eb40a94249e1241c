"""The search for better outputs, in shards of similar tuples that are cut anew each round."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.solve.problem import Distance
from hideflow.solve.scan import Codes, Singles, add_column, metric_of

SHARD_TUPLES = 2048
PROPOSALS = 6
CHUNK_ROWS = 64
TRIAL_MASS = 0.3  # the part of an input that an output should have room for


@dataclass(frozen=True)
class Shard:
    """Tuples, sorted by block, each as an input and as an output."""

    distance: Distance
    masses: Singles
    weighted: Singles  # β P(s|x)
    own: Singles  # Σ β P(s|x) log P(s|x)
    received: Singles
    log_beliefs: Singles
    offsets: Singles


def cut(distance: Distance, random: np.random.Generator) -> list[Ints]:
    """Sort by block and then by the columns in a random order, and cut that into runs."""
    keys = distance.input_blocks.astype(np.int64)
    span = int(keys.max()) + 1
    for j in random.permutation(distance.inputs.shape[1]):
        size = int(distance.inputs[:, j].max()) + 1
        if (span := span * size) > 2**62:
            break
        keys = keys * size + (distance.inputs[:, j] + random.integers(size)) % size
    first = SHARD_TUPLES if len(keys) <= SHARD_TUPLES else int(random.integers(SHARD_TUPLES)) + 1
    return np.split(np.argsort(keys, kind="stable"), range(first, len(keys), SHARD_TUPLES))


def propose(shard: Shard) -> tuple[Codes, Singles]:
    """For each input, the shard's most promising outputs and their distances."""
    distance, size = shard.distance, len(shard.masses)
    codes = np.ascontiguousarray(distance.inputs.T, np.int32)
    blocks = distance.input_blocks
    ends = np.searchsorted(blocks, blocks, "left"), np.searchsorted(blocks, blocks, "right")
    layout = (codes, *metric_of(distance), *ends)
    outputs = np.repeat(np.arange(size, dtype=np.int32)[:, None], PROPOSALS, axis=1)
    distances = np.zeros((size, PROPOSALS), np.float32)
    beliefs = np.ascontiguousarray(shard.log_beliefs.T)
    terms = (shard.masses, shard.own, shard.received, shard.offsets)
    for first in range(0, size, CHUNK_ROWS):
        fits = shard.weighted[first : first + CHUNK_ROWS] @ beliefs
        _cheapest(first, fits, *layout, *terms, outputs, distances)
    return outputs, distances


@kernel
def _cheapest(
    first: int,
    fits: Singles,
    codes: Codes,
    weights: Floats,
    tables: Floats,
    starts: Ints,
    widths: Ints,
    lows: Ints,
    highs: Ints,
    masses: Singles,
    own: Singles,
    received: Singles,
    offsets: Singles,
    outputs: Codes,
    distances: Singles,
) -> None:
    columns, size = codes.shape
    partial = np.zeros((columns + 1, size), np.float32)
    costs, best = np.empty(size, np.float32), np.empty(PROPOSALS, np.float32)
    for x in range(first, first + len(fits)):
        shared = 0
        while x > first and shared < columns and codes[shared, x] == codes[shared, x - 1]:
            shared += 1
        for j in range(shared, columns):
            row = tables[starts[j] + codes[j, x] * widths[j] :][: widths[j]]
            add_column(partial[j + 1], partial[j], codes[j], codes[j, x], weights[j], row)
        apart, fit = partial[columns], fits[x - first]
        trial, mine = np.float32(TRIAL_MASS * masses[x]), own[x]
        for y in range(size):
            costs[y] = apart[y] + offsets[y] - (mine - fit[y]) * received[y] / (received[y] + trial)
        best[:] = 1e30
        costs[x], limit = 1e30, best[-1]
        for y in range(np.uint32(lows[x]), np.uint32(highs[x])):
            if costs[y] < limit:
                at = PROPOSALS - 1
                while at > 0 and costs[y] < best[at - 1]:
                    best[at], outputs[x, at] = best[at - 1], outputs[x, at - 1]
                    at -= 1
                best[at], outputs[x, at] = costs[y], y
                limit = best[-1]
        for at in range(PROPOSALS):
            distances[x, at] = apart[outputs[x, at]]
