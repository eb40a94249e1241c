"""Subspace search against its peers: outliers, clusters, contrast and time."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import arff
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import DBSCAN
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from subspace_peers import KEPT, bags, enclus, hics, levelwise
from synthetic import generate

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
        print(f"{name:<10}{label:<17}", *(f"{np.ptp(s) / s.max():.2f}" for s in scores), flush=True)


def compare(name, values, outliers, hidden=None, methods=METHODS):
    for method in methods:
        subspaces, seconds = cpu_timed(METHODS[method], values)
        figures = [outlier_auc(values, subspaces, outliers)]
        if hidden:
            found = list(clusters_in(values[:CLUSTERED_ROWS], subspaces))
            figures += cluster_quality(found, hidden, values.shape[1])
        print(f"{name:<10}{method:<17}{seconds:6.2f} s", *(f"{f:.3f}" for f in figures), flush=True)


def diabetes(path):
    """The 20 columns that vary most, of a sample. It has no known outliers or clusters."""
    frame = pd.read_csv(path, keep_default_na=False).iloc[:, 2:].sample(6000, random_state=0)
    frame = frame[frame.apply(lambda c: c.value_counts().iloc[0]).nsmallest(20).index]
    coded = np.array([c.endswith("_id") or frame[c].dtype.kind != "i" for c in frame])
    columns = [
        frame[c].factorize()[0] if flag else frame[c] for c, flag in zip(frame, coded, strict=True)
    ]
    return np.column_stack(columns).astype(float), coded


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds hics/ and diabetes/")
    parser.add_argument("parts", nargs="+", help="hics, contrast, or any of SD1 to SD7")
    chosen = parser.parse_args()
    search(generate("SD1").values[:200])  # loads the compiled loops
    print("table, method, CPU time of the search, outlier AUC, and for SD: F1, accuracy, E4SC")
    for part in chosen.parts:
        if part == "hics":
            for file in sorted(chosen.data.glob("hics/*.arff")):
                frame = pd.DataFrame(arff.loadarff(file)[0])
                outliers = frame.pop("class") != b"0"
                compare(f"hics {frame.shape[1]}", frame.to_numpy(), outliers)
        elif part == "contrast":
            print("contrast at 2, 4, 6, 8 and 10 dimensions")
            contrast(generate("SD5").values, np.zeros(120, bool), "SD5")
            contrast(*diabetes(chosen.data / "diabetes/diabetic_data.csv"), "Diabetes")
        else:
            table = generate(part)
            hidden = [
                (members[:CLUSTERED_ROWS] == kind, columns)
                for columns, members in zip(table.subspaces, table.clusters, strict=True)
                for kind in range(members.max() + 1)
            ]
            if table.values.shape[1] < 1000:
                compare(part, table.values, table.outliers, hidden)
                continue
            found, seconds = cpu_timed(METHODS["hideflow"], table.values)
            exact = set(map(frozenset, found)) & set(map(frozenset, table.subspaces))
            auc = outlier_auc(table.values, found, table.outliers)
            print(
                f"{part:<10}{'hideflow':<17}{seconds:6.2f} s {auc:.3f}; {len(exact)} of its "
                f"{len(found)} subspaces are among the {len(table.subspaces)} planted"
            )
