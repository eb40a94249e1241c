"""The filters that recover numbers, on generated tables with noise of half a standard deviation.

"All filters" is the audit's whole reconstruction attack on 12 skewed columns. Beside it,
scikit-learn runs three of its seven: PCA, and in five folds ridge regression and a mixture of 10
Gaussians, with the same limits on rows and steps. The spectral filter streams 100 columns from
Parquet on one thread, beside scikit-learn's IncrementalPCA and beside the least that it could cost:
reading the files once and forming their covariances.
"""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import softmax

from benchmarks.harness import Call, Comparison

SIZES, STREAMED_SIZES, WARM_UP_ROWS = (5_000, 50_000), (100_000, 1_000_000), 500
GROUP_ROWS, BLOCK_ROWS, COLUMNS, RANK, SIGMA = 20_000, 4000, 100, 10, 0.5
FOLDS, SAMPLE_ROWS, MIXTURE_ROWS = 5, 20_000, 4000


def skewed(rows):
    random = np.random.default_rng(3)
    mixing = random.normal(size=(4, 12)) / 4
    values = np.exp(random.normal(size=(rows, 4)) @ mixing + 0.1 * random.normal(size=(rows, 12)))
    original = (values - values.mean(axis=0)) / values.std(axis=0)
    return original, original + SIGMA * random.normal(size=original.shape)


def our_filters(original, released):
    from hideflow.attacks.probes.reconstruction import reconstruct

    return reconstruct(original, released)[0].error.value


def their_filters(original, released):
    from sklearn.decomposition import PCA
    from sklearn.linear_model import RidgeCV
    from sklearn.mixture import GaussianMixture

    pca = PCA(4)
    spectral = pca.inverse_transform(pca.fit_transform(released))
    linear, mixed = np.empty((2, *original.shape))
    for fold in range(FOLDS):
        inside = np.arange(len(original)) % FOLDS == fold
        truth, seen = (side[~inside][: SAMPLE_ROWS * 4 // 5] for side in (original, released))
        linear[inside] = RidgeCV().fit(seen, truth).predict(released[inside])
        mixture = GaussianMixture(10, max_iter=20, init_params="random_from_data", random_state=0)
        mixed[inside] = posterior_mean(mixture.fit(truth[:MIXTURE_ROWS]), released[inside])
    errors = [np.linalg.norm(guess - original) for guess in (spectral, linear, mixed)]
    return min(errors) / np.linalg.norm(original)


def posterior_mean(mixture, seen):
    blurred = mixture.covariances_ + SIGMA**2 * np.eye(seen.shape[1])
    apart = seen - mixture.means_[:, None]
    pulls = apart @ np.linalg.inv(blurred)
    heights = np.log(mixture.weights_) - np.linalg.slogdet(blurred)[1] / 2
    shares = softmax(heights[:, None] - (apart * pulls).sum(axis=2) / 2, axis=0)
    return seen - SIGMA**2 * np.einsum("kn,knd->nd", shares, pulls)


def filtering(timed, ours, rows):
    work = our_filters if ours else their_filters
    work(*skewed(WARM_UP_ROWS))
    return {"error": timed(work, *skewed(rows), repeat=3)}


def write(paths, rows):
    random = np.random.default_rng(0)
    loadings = random.normal(size=(COLUMNS, RANK))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    schema = pa.schema([(f"x{j}", pa.float64()) for j in range(COLUMNS)])
    writers = [pq.ParquetWriter(path, schema, use_dictionary=False) for path in paths]
    for _ in range(rows // GROUP_ROWS):
        original = loadings @ random.normal(size=(RANK, GROUP_ROWS)) + 5
        release = original + SIGMA * random.normal(size=original.shape)
        for writer, values in zip(writers, (original, release), strict=True):
            writer.write_table(pa.table(list(values), schema=schema))
    for writer in writers:
        writer.close()


def read(path):
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        columns = [c.to_numpy() for c in file.read_row_group(group, use_threads=False).columns]
        for start in range(0, GROUP_ROWS, BLOCK_ROWS):
            yield np.array([column[start : start + BLOCK_ROWS] for column in columns]).T


def covariances(*paths):
    for path in paths:
        rows = sums = products = 0
        for block in read(path):
            rows, sums = rows + len(block), sums + np.ones(len(block)) @ block
            products = products + block.T @ block
        np.subtract(products / rows, np.outer(sums, sums) / rows**2)


def our_errors(original, release):
    from hideflow.numeric.spectral import spectral_attack

    return {"error": spectral_attack(zip(read(original), read(release), strict=True))[1].error}


def our_rows(release):
    from hideflow.numeric.moments import Moments
    from hideflow.numeric.spectral import Spectrum

    spectrum = Spectrum.of(Moments.of(read(release)))
    for block in read(release):
        spectrum.project(block, spectrum.rank(2))


def their_rows(release):
    from sklearn.decomposition import IncrementalPCA

    pca = IncrementalPCA(RANK)
    for block in read(release):
        pca.partial_fit(block)
    for block in read(release):
        pca.inverse_transform(pca.transform(block))


def streaming(timed, work, repeat, *paths):
    import sklearn.decomposition  # noqa: F401 (so that no side's import is timed)
    from threadpoolctl import threadpool_limits

    import hideflow.numeric.spectral  # noqa: F401

    with threadpool_limits(1):
        return timed(work, *paths, repeat=repeat)


def comparisons(bench):
    for rows in SIZES:
        ours, theirs = (Call(filtering, side, rows) for side in (True, False))
        yield Comparison("all filters", rows, "rows", ours, {"scikit-learn": theirs})
    paths = original, release = bench.scratch / "original", bench.scratch / "release"
    names = errors, filtered = "spectral errors and bounds", "spectral filtering of every row"
    for rows in STREAMED_SIZES if any(map(bench.wants, names)) else ():
        write(paths, rows)
        least = {"both covariances": Call(streaming, covariances, 2, *paths)}
        ours = Call(streaming, our_errors, 2, original, release)
        yield Comparison(errors, rows, "rows", ours, least, None)
        ours = Call(streaming, our_rows, 2, release)
        peer = {"scikit-learn": Call(streaming, their_rows, 1, release)}
        yield Comparison(filtered, rows, "rows", ours, peer)
        least = {"its covariance": Call(streaming, covariances, 2, release)}
        yield Comparison(filtered, rows, "rows", ours, least, None)
