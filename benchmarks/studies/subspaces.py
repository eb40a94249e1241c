"""Subspace search against other ways to choose subspaces: outliers, clusters and contrast.

`--only` takes a table's name, such as SD4, or hics, or contrast.
"""

import time

import numpy as np
import pandas as pd
from scipy.io import arff
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import DBSCAN
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from benchmarks.rivals.subspaces import KEPT, bags, enclus, hics, levelwise
from benchmarks.synthetic import DIMENSIONS, generate
from hideflow.subspaces.diversity import Diversity
from hideflow.subspaces.search import search

NEIGHBOURS, CLUSTERED_ROWS, CORE, MOST_CLUSTERED = 20, 1000, 10, 30
METHODS = {
    "hideflow": lambda values: [s.columns for s in search(values)],
    "levelwise AMI": lambda values: [s.columns for s in search(values, method="levelwise")][:KEPT],
    "ENCLUS": lambda values: levelwise(enclus(values), values.shape[1]),
    "HiCS": lambda values: levelwise(hics(values), values.shape[1]),
    "feature bagging": lambda values: bags(values.shape[1]),
    "full space": lambda values: [range(values.shape[1])],
}


def cpu_timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def outlier_auc(values, subspaces, outliers):
    """By the largest or the mean local outlier factor, whichever serves the method better."""
    fits = (LocalOutlierFactor(NEIGHBOURS).fit(values[:, list(s)]) for s in subspaces)
    factors = -np.array([fit.negative_outlier_factor_ for fit in fits])
    return max(roc_auc_score(outliers, factors.max(0)), roc_auc_score(outliers, factors.mean(0)))


def clusters_in(values, subspaces):
    """DBSCAN in each subspace, with a radius that makes nine in ten rows core points."""
    for columns in subspaces[:MOST_CLUSTERED]:
        points = values[:, list(columns)]
        reach = NearestNeighbors(n_neighbors=CORE).fit(points).kneighbors(points)[0][:, -1]
        labels = DBSCAN(np.quantile(reach, 0.9), min_samples=CORE).fit_predict(points)
        yield from ((labels == label, columns) for label in range(labels.max() + 1))


def as_flags(clusters, count):
    rows = np.array([members for members, _ in clusters], float)
    return rows, np.array([np.isin(range(count), list(columns)) for _, columns in clusters], float)


def cluster_quality(found, hidden, count):
    """F1 on rows; accuracy under the best one-to-one match; E4SC, F1 on cells both ways."""
    (rows, columns), (true_rows, true_columns) = as_flags(found, count), as_flags(hidden, count)
    shared, sizes, true_sizes = true_rows @ rows.T, rows.sum(1), true_rows.sum(1)[:, None]
    f1 = (2 * shared / (sizes + true_sizes)).max(1).mean()
    accuracy = shared[linear_sum_assignment(-shared)].sum() / true_sizes.sum()
    cells = sizes * columns.sum(1) + true_sizes * true_columns.sum(1)[:, None]
    by_cells = 2 * shared * (true_columns @ columns.T) / cells
    recall, precision = by_cells.max(1).mean(), by_cells.max(0).mean()
    return f1, accuracy, 2 * recall * precision / (recall + precision)


def contrast(values, categorical, name):
    """(max − min) / max of each measure, over the same random and found subspaces of each size."""
    random, diversity = np.random.default_rng(0), Diversity(values, categorical)
    ranked = [column for s in search(values, categorical) for column in s.columns]
    ranked = list(dict.fromkeys([*ranked, *range(values.shape[1])]))
    spaces = {
        size: [ranked[:size], *(random.permutation(len(ranked))[:size].tolist() for _ in range(40))]
        for size in (2, 4, 6, 8, 10)
    }
    measures = {
        "AMI": lambda c: diversity.measure(c).ami,
        "ENCLUS": enclus(values),
        "HiCS": hics(values),
    }
    for label, measure in measures.items():
        scores = [np.array([measure(columns) for columns in own]) for own in spaces.values()]
        by_size = {
            f"{n} dimensions": np.ptp(s) / s.max() for n, s in zip(spaces, scores, strict=True)
        }
        yield {"contrast on": name, "measure": label} | by_size


def compare(name, values, outliers, hidden=None):
    for method, choose in METHODS.items():
        subspaces, seconds = cpu_timed(choose, values)
        figures = {"outlier AUC": outlier_auc(values, subspaces, outliers)}
        if hidden:
            found = list(clusters_in(values[:CLUSTERED_ROWS], subspaces))
            quality = cluster_quality(found, hidden, values.shape[1])
            figures |= zip(("F1", "accuracy", "E4SC"), quality, strict=True)
        spelled = {key: f"{figure:.3f}" for key, figure in figures.items()}
        yield {"table": name, "method": method, "CPU seconds": seconds} | spelled


def diabetes(path):
    """The 20 columns that vary most, of a sample. It has no known outliers or clusters."""
    frame = pd.read_csv(path, keep_default_na=False).iloc[:, 2:].sample(6000, random_state=0)
    frame = frame[frame.apply(lambda c: c.value_counts().iloc[0]).nsmallest(20).index]
    coded = np.array([c.endswith("_id") or frame[c].dtype.kind != "i" for c in frame])
    columns = [
        frame[c].factorize()[0] if flag else frame[c] for c, flag in zip(frame, coded, strict=True)
    ]
    return np.column_stack(columns).astype(float), coded


def synthetic(name):
    table = generate(name)
    if table.values.shape[1] < 1000:
        hidden = [
            (members[:CLUSTERED_ROWS] == kind, columns)
            for columns, members in zip(table.subspaces, table.clusters, strict=True)
            for kind in range(members.max() + 1)
        ]
        yield from compare(name, table.values, table.outliers, hidden)
        return
    found, seconds = cpu_timed(METHODS["hideflow"], table.values)
    yield {
        "table": name,
        "CPU seconds": seconds,
        "outlier AUC": f"{outlier_auc(table.values, found, table.outliers):.3f}",
        "planted": len(table.subspaces),
        "found": len(found),
        "exact": len(set(map(frozenset, found)) & set(map(frozenset, table.subspaces))),
    }


def study(bench):
    search(generate("SD1").values[:200])  # loads the compiled loops
    for name in filter(bench.wants, DIMENSIONS):
        yield from synthetic(name)
    for size in (20, 50, 100) if bench.wants("hics") else ():
        frame = pd.DataFrame(
            arff.loadarff(bench.need(f"hics/synth_multidim_{size:03}_000.arff"))[0]
        )
        outliers = frame.pop("class") != b"0"
        yield from compare(f"hics {size}", frame.to_numpy(), outliers)
    if bench.wants("contrast"):
        yield from contrast(generate("SD5").values, np.zeros(120, bool), "SD5")
        yield from contrast(*diabetes(bench.need("diabetes/diabetic_data.csv")), "Diabetes")
