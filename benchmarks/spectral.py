"""The spectral attack on a large Parquet release, against reading it and forming a covariance."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.compiled import one_blas_thread
from hideflow.numeric.moments import Moments
from hideflow.numeric.spectral import Spectrum, spectral_attack

GROUP_ROWS, BLOCK_ROWS, RANK, SIGMA = 20_000, 4000, 10, 0.5


def write(folder, rows, columns):
    random = np.random.default_rng(0)
    loadings = random.normal(size=(columns, RANK))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    schema = pa.schema([(f"x{j}", pa.float64()) for j in range(columns)])
    paths = [folder / "original.parquet", folder / "release.parquet"]
    writers = [pq.ParquetWriter(path, schema, use_dictionary=False) for path in paths]
    for _ in range(rows // GROUP_ROWS):
        original = loadings @ random.normal(size=(RANK, GROUP_ROWS)) + 5
        release = original + SIGMA * random.normal(size=original.shape)
        for writer, values in zip(writers, (original, release), strict=True):
            writer.write_table(pa.table(list(values), schema=schema))
    for writer in writers:
        writer.close()
    return paths


def read(path):
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        columns = [c.to_numpy() for c in file.read_row_group(group, use_threads=False).columns]
        for start in range(0, GROUP_ROWS, BLOCK_ROWS):
            yield np.array([column[start : start + BLOCK_ROWS] for column in columns]).T


def covariance(path):
    """The least that can be called that: one pass, with the mean taken out afterwards."""
    rows = sums = products = 0
    for block in read(path):
        rows, sums, products = rows + len(block), sums + block.sum(0), products + block.T @ block
    return products / rows - np.outer(sums, sums) / rows**2


def filter_rows(path):
    spectrum = Spectrum.of(Moments.of(read(path)))
    for block in read(path):
        spectrum.project(block, spectrum.rank(2))


def seconds(function, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = function()
        times.append(time.process_time() - started)
    return result, min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, one_blas_thread():
        original, release = write(Path(folder), options.rows, options.columns)
        one, other = (seconds(lambda p=path: covariance(p))[1] for path in (release, original))
        found, scored = seconds(
            lambda: spectral_attack(zip(read(original), read(release), strict=True))
        )
        filtered = seconds(lambda: filter_rows(release))[1]
    print(f"read and covariance: release {one:.2f} s, original {other:.2f} s (CPU)")
    print(f"attack, with errors and bounds: {scored:.2f} s, {scored / (one + other):.2f}x both")
    print(f"every filtered row, in a second pass: {filtered:.2f} s, {filtered / one:.2f}x release")
    print(f"strategy 2: {found[1]}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
