"""The mapping by groups: from columns to each group's symbols, and from symbols back to codes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hideflow.arrays import Arrays, Flags, Floats, Ints
from hideflow.compiled import one_blas_thread, workers
from hideflow.solve.problem import deterministic
from hideflow.subspaces.clusters import cluster
from hideflow.table.encoded import Encoded
from hideflow.table.tally import count_pairs, distinct_rows
from hideflow.wide.forest import leading_axes
from hideflow.wide.reading import nats_in
from hideflow.wide.steering import Moves, Steering
from hideflow.wide.student import Uniforms

LEAN_DIMENSIONS = 12
KINDS = 256
REGIONS = 16
REGION_WEIGHT = 0.15
MAX_TUPLES = 300  # a group with more is summarized by clusters
GROUP_CLUSTERS = 48
LEAST_PEOPLE = 3  # rarer tuples share a symbol, whose cells are copied one by one and not whole
ROWS_PER_MEAN = 50
MOVES = ("stays", "appeal", "offers", "ease")
BY_ROW = ("kinds", "symbols", "strata", "stays", "members", "rare")
REDRAWS = 3
MOST_STRATA = 8
ROWS_PER_STRATUM = 200


class Groups:
    def __init__(self, table: Encoded, chances: Floats, groups: list[Ints], crossed: Ints) -> None:
        self._table, self._strata, self._crossed = table, _strata(table), crossed
        with one_blas_thread():
            self.leans = _leans(table, chances)
            self._kinds = cluster(self.leans, KINDS)
            self._by_kind = _means(np.hstack([self.leans, _regions(self.leans)]), self._kinds)
            self._steered = [self._steering(group) for group in groups]
        self._fixed: Arrays = {"kinds": self._kinds, "strata": self._strata}
        for n, (group, (steering, _)) in enumerate(zip(groups, self._steered, strict=True)):
            self._fixed[f"columns {n}"] = group
            self._fixed[f"symbols {n}"] = steering.symbols.astype(np.int32)
            if len(group) > 1:
                self._fixed[f"members {n}"] = np.argsort(steering.symbols, kind="stable")
                cells = true_codes(table, group)
                self._fixed[f"rare {n}"] = np.unique(_digests(cells[_is_rare(table, cells)]))

    def plan(self, strength: float) -> Arrays:
        def solved(steered: tuple[Steering, float]) -> Moves:
            return steered[0].solve(self._by_kind, strength / steered[1])

        with one_blas_thread(), ThreadPoolExecutor(workers()) as pool:
            found = enumerate(pool.map(solved, self._steered))
        return self._fixed | {f"{k} {n}": part for n, own in found for k, part in vars(own).items()}

    def _steering(self, group: Ints) -> tuple[Steering, float]:
        """Also what a typical change costs, where one in a column of average weight costs 1."""
        table, distance = self._table, self._table.distance
        symbols = _symbols(table, group, self.leans, bool(np.isin(group, self._crossed).any()))
        places = group - len(table.keep)
        weights = distance.weights[places] / distance.weights.mean()
        if len(group) == 1 and distance.tables[places[0]] is None:
            return Steering(symbols, self._kinds, self._strata, None), float(weights[0])
        shares = np.bincount(symbols) / table.rows
        apart = np.zeros((len(shares), len(shares)))
        for place, weight in zip(places, weights, strict=True):
            column, costs = table.public[place], distance.tables[place]
            mix = count_pairs(symbols, column.codes, (len(shares), column.size))
            mix /= mix.sum(axis=1, keepdims=True)
            apart += weight * (1 - mix @ mix.T if costs is None else mix @ costs @ mix.T)
        pairs = np.outer(shares, shares) * (1 - np.eye(len(shares)))
        typical = float(np.vdot(pairs, apart) / (pairs.sum() or 1)) or 1.0
        return Steering(symbols, self._kinds, self._strata, np.minimum(apart / typical, 2)), typical


def draw_groups(table: Encoded, plan: Arrays, columns: Ints, uniforms: Uniforms) -> Ints:
    """The codes of these released columns, which are sorted and include all the mapped ones."""
    codes = true_codes(table, columns)
    for n in range(sum(name.startswith("columns ") for name in plan)):
        places, symbols = np.searchsorted(columns, plan[f"columns {n}"]), plan[f"symbols {n}"]
        moves = Moves(*(plan[f"{name} {n}"] for name in MOVES))
        outputs = moves.draw(symbols, plan["kinds"], plan["strata"], uniforms(f"group {n}"))
        if len(places) == 1:
            codes[:, places[0]] = outputs
            continue
        moved, counts = np.flatnonzero(outputs != symbols), np.bincount(symbols)
        members, starts = plan[f"members {n}"], np.cumsum(counts) - counts
        for attempt in range(REDRAWS):
            cells, wanted = np.empty((len(moved), len(places)), codes.dtype), outputs[moved]
            for k, j in enumerate(columns[places]):  # each cell comes from a row of its own
                lots = (uniforms(f"donor {j} {attempt}")[moved] * counts[wanted]).astype(np.int64)
                cells[:, k] = table.released[j].codes[members[starts[wanted] + lots]]
            # No erasure could trace a person's own combination to the rows that were given it.
            digests, listed = _digests(cells), plan[f"rare {n}"]
            rare = np.searchsorted(listed, digests) < np.searchsorted(listed, digests, "right")
            codes[np.ix_(moved[~rare], places)] = cells[~rare]
            if not len(moved := moved[rare]):
                break
    return codes


def true_codes(table: Encoded, columns: Ints) -> Ints:
    """By row and column, with each column in one piece."""
    codes = np.array([table.released[j].codes for j in columns], np.int32)
    return np.asarray(codes.reshape(-1, table.rows).T)


def _digests(cells: Ints) -> Ints:
    """Rows that differ get the same number too seldom to matter, as that only costs a redraw."""
    return np.asarray(cells @ np.full(cells.shape[1], 0x5851F42D4C957F2D).cumprod())


def _is_rare(table: Encoded, cells: Ints) -> Flags:
    """For each row, whether too few people have its combination of these cells."""
    tuples = distinct_rows(cells)[1]
    people = np.bincount(distinct_rows(np.column_stack([tuples, table.persons]))[0][:, 0])
    return np.asarray(people[tuples] < LEAST_PEOPLE)


def _strata(table: Encoded) -> Ints:
    """Each row's combination of kept values. The rarer combinations share a stratum."""
    kept = distinct_rows(table.tuples[:, : len(table.keep)])[1][table.symbols]
    counts = np.bincount(kept)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    most = min(MOST_STRATA - 1, int((counts >= ROWS_PER_STRATUM).sum()))
    return np.asarray(np.minimum(ranks, most)[kept])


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


def _symbols(table: Encoded, group: Ints, leans: Floats, crossed: bool) -> Ints:
    columns = [table.released[j] for j in group]
    if len(group) == 1:
        return np.asarray(columns[0].codes, np.int64)
    cells = true_codes(table, group)
    tuples, symbols = distinct_rows(cells)
    if len(tuples) <= MAX_TUPLES:
        pooled = np.where(_is_rare(table, cells), -1, symbols)
        return np.asarray(np.unique(pooled, return_inverse=True)[1], np.int64)
    # A pair can tell by its cells alone, and the clusters must then tell those cells apart.
    points = [2 * leans / np.sqrt(leans.var(axis=0).sum())] * crossed
    for column in columns:
        # Others' leans were learned from this row's secret, which a mean of few would follow.
        common = np.bincount(column.codes)[column.codes, None] >= ROWS_PER_MEAN
        effects = np.where(common, _means(leans, column.codes)[column.codes], leans)
        points.append(effects / np.sqrt(leans.var(axis=0).sum()))
        placed = ~np.isnan(column.positions)
        if placed.sum() >= 3:
            ranks = np.argsort(np.argsort(column.positions)) / placed.sum()
            points.append(2 * ranks[column.codes, None])
        else:
            commonest = np.argsort(-np.bincount(column.codes), kind="stable")[:10]
            points.append(column.codes[:, None] == commonest)
    return cluster(np.hstack(points), GROUP_CLUSTERS)
