"""The mapping by groups: from columns to each group's symbols, and from symbols back to codes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hideflow.arrays import Arrays, Floats, Ints
from hideflow.compiled import one_blas_thread, workers
from hideflow.solve.problem import deterministic
from hideflow.subspaces.clusters import cluster
from hideflow.table.encoded import Encoded, count_pairs, distinct_rows
from hideflow.wide.forest import leading_axes
from hideflow.wide.reading import nats_in
from hideflow.wide.steering import Steering
from hideflow.wide.student import Uniforms

LEAN_DIMENSIONS = 8
KINDS = 256
REGIONS = 16
REGION_WEIGHT = 0.4
MAX_TUPLES = 300  # a group with more is summarized by clusters
GROUP_CLUSTERS = 48
LEAST_PEOPLE = 3  # rarer tuples share a symbol, whose cells are copied one by one and not whole
PARTS = ("columns", "symbols", "distances", "logits")


class Groups:
    def __init__(self, table: Encoded, chances: Floats, groups: list[Ints]) -> None:
        self._table, self._groups = table, groups
        with one_blas_thread():
            leans = _leans(table, chances)
            self._kinds = cluster(leans, KINDS)
            self._leans = _means(np.hstack([leans, _regions(leans)]), self._kinds)
            self._steered = [self._steering(group, leans) for group in groups]

    def plan(self, strength: float) -> Arrays:
        def solved(steered: tuple[Steering, float]) -> Floats:
            return steered[0].solve(self._leans, strength / steered[1]).astype(np.float32)

        with one_blas_thread(), ThreadPoolExecutor(workers()) as pool:
            found = list(pool.map(solved, self._steered))
        arrays: Arrays = {"kinds": self._kinds}
        for n, (steering, _) in enumerate(self._steered):
            parts = self._groups[n], steering.symbols.astype(np.int32), steering.distances, found[n]
            arrays |= {
                f"{name} {n}": np.asarray(part) for name, part in zip(PARTS, parts, strict=True)
            }
            arrays[f"members {n}"] = np.argsort(steering.symbols, kind="stable").astype(np.int32)
        return arrays

    def _steering(self, group: Ints, leans: Floats) -> tuple[Steering, float]:
        """Also what a typical change costs, where one in a column of average weight costs 1."""
        table, distance = self._table, self._table.distance
        symbols, places = _symbols(table, group, leans), group - len(table.keep)
        weights = distance.weights[places] / distance.weights.mean()
        if len(group) == 1 and distance.tables[places[0]] is None:
            return Steering(symbols, self._kinds, np.zeros((0, 0))), float(weights[0])
        shares = np.bincount(symbols) / table.rows
        apart = np.zeros((len(shares), len(shares)))
        for place, weight in zip(places, weights, strict=True):
            column, costs = table.public[place], distance.tables[place]
            mix = count_pairs(symbols, column.codes, (len(shares), column.size))
            mix /= mix.sum(axis=1, keepdims=True)
            apart += weight * (1 - mix @ mix.T if costs is None else mix @ costs @ mix.T)
        pairs = np.outer(shares, shares) * (1 - np.eye(len(shares)))
        typical = float(np.vdot(pairs, apart) / (pairs.sum() or 1)) or 1.0
        return Steering(symbols, self._kinds, np.minimum(apart / typical, 2)), typical


def draw_groups(table: Encoded, plan: Arrays, columns: Ints, uniforms: Uniforms) -> Ints:
    """The codes of these released columns, which are sorted and include all the mapped ones."""
    codes = table.tuples[:, columns][table.symbols]
    for n in range(sum(name.startswith("columns ") for name in plan)):
        group, symbols, distances, logits = (plan[f"{name} {n}"] for name in PARTS)
        steering = Steering(symbols.astype(np.int64), plan["kinds"], distances)
        outputs = steering.draw(logits.astype(float), uniforms(f"group {n}"))
        moved, counts = np.flatnonzero(outputs != symbols), np.bincount(symbols)
        members, starts = plan[f"members {n}"], np.cumsum(counts) - counts
        for j in group:  # each cell comes from a row of its own that has the new symbol
            lots = (uniforms(f"donor {j}")[moved] * counts[outputs[moved]]).astype(np.int64)
            donors = members[starts[outputs[moved]] + lots]
            codes[moved, np.searchsorted(columns, j)] = table.released[j].codes[donors]
    return codes


def _leans(table: Encoded, chances: Floats) -> Floats:
    """So scaled that a lean's square is about the share that it gives away."""
    parts = []
    for secret in table.secrets:
        own = secret.chances(chances)
        prior = own.mean(axis=0)
        parts.append((own - prior) / np.sqrt(2 * nats_in(secret.of_label[table.labels]) * prior))
        # A rare value's near-certain rows would swamp all others.
        parts[-1] /= np.maximum(np.linalg.norm(parts[-1], axis=1, keepdims=True), 1)
    leans = np.hstack(parts)
    leans -= leans.mean(axis=0)
    return np.asarray(leans @ leading_axes(leans, LEAN_DIMENSIONS))


def _regions(leans: Floats) -> Floats:
    """Which part of the range a lean is in. Balancing means alone would leave telltale extremes."""
    regions = cluster(leans, REGIONS)
    shares = np.bincount(regions) / len(regions)
    centred = (np.eye(len(shares))[regions] - shares) / np.sqrt(shares + 0.01)
    return np.asarray(REGION_WEIGHT * leans.std(axis=0).max() * centred)


def _means(points: Floats, groups: Ints) -> Floats:
    return np.asarray(np.asarray(deterministic(groups).T @ points) / np.bincount(groups)[:, None])


def _symbols(table: Encoded, group: Ints, leans: Floats) -> Ints:
    columns = [table.released[j] for j in group]
    if len(group) == 1:
        return np.asarray(columns[0].codes, np.int64)
    tuples, symbols = distinct_rows(np.column_stack([column.codes for column in columns]))
    if len(tuples) <= MAX_TUPLES:
        people = np.bincount(distinct_rows(np.column_stack([symbols, table.persons]))[0][:, 0])
        pooled = np.where(people[symbols] < LEAST_PEOPLE, -1, symbols)
        return np.asarray(np.unique(pooled, return_inverse=True)[1], np.int64)
    points = []
    for column in columns:
        effects = _means(leans, column.codes)[column.codes]
        points.append(effects / np.sqrt(leans.var(axis=0).sum()))
        placed = ~np.isnan(column.positions)
        if placed.sum() >= 3:
            ranks = np.argsort(np.argsort(column.positions)) / placed.sum()
            points.append(2 * ranks[column.codes, None])
        else:
            commonest = np.argsort(-np.bincount(column.codes), kind="stable")[:10]
            points.append(column.codes[:, None] == commonest)
    return cluster(np.hstack(points), GROUP_CLUSTERS)
