"""The reconstruction attacks, against closed forms, a plain SVD and published figures."""

import numpy as np
import pytest

from hideflow.attacks.probes.reconstruction import reconstruct
from hideflow.attacks.results import Reconstruction
from hideflow.compiled import one_blas_thread
from hideflow.numeric.moments import Moments
from hideflow.numeric.spectral import Spectrum, spectral_attack


@pytest.fixture(autouse=True)
def one_thread():
    """Beside other tests, BLAS's threads spend far longer waiting than working."""
    with one_blas_thread():
        yield


def standard(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def low_rank(random, rows, columns, rank):
    return standard(random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns)))


def errors(found):
    return {each.attacker: each.error.value for each in found.attackers}


def svd_errors(original, released):
    """The error of the truncated SVD at each rank from 0."""
    mean = released.mean(axis=0)
    left, values, right = np.linalg.svd(released - mean, full_matrices=False)
    guesses = (mean + left[:, :k] * values[:k] @ right[:k] for k in range(len(values) + 1))
    return [np.linalg.norm(guess - original) / np.linalg.norm(original) for guess in guesses]


@pytest.mark.parametrize(
    ("shaped", "expected"),
    [(False, [0.51, 0.43, 0.40, 0.34, 0.19]), (True, [0.51, 0.68, 0.75, 0.45, 0.64])],
)
def test_figures_on_the_census_file(shared_data, shaped, expected):
    path = shared_data / "casc" / "CASCrefmicrodata.csv"
    original = standard(np.loadtxt(path, delimiter=",", skiprows=1))
    noise = (np.cov(original.T) if shaped else np.eye(13)) / 4
    released = original + np.random.default_rng(0).multivariate_normal(np.zeros(13), noise, 1080)
    found = reconstruct(original, released, noise)[0]
    figures = [each.error.value for each in found.attackers[:3]]
    figures += [errors(found)["Wiener filter"], found.attackers[2].lower_bound]
    assert figures == pytest.approx(expected, abs=0.03)
    assert errors(found)["mixture denoiser"] < (0.40 if shaped else 0.33)
    assert shaped or found.attackers[2].upper_bound is None


def test_both_routes_give_the_truncated_svd_and_stay_within_the_bounds():
    random, upper_bounds = np.random.default_rng(0), 0
    for _ in range(60):
        columns = random.integers(2, 12)
        original = low_rank(random, random.integers(8, 300), columns, random.integers(1, columns))
        original = standard(
            original + random.choice([0, 0.01, 0.3]) * random.normal(size=original.shape)
        )
        sigma = 10 ** random.uniform(-3, 0)
        released = original + sigma * random.normal(size=original.shape)
        noise, truth = sigma**2 * np.eye(columns), svd_errors(original, released)
        parts = zip(*(np.array_split(3 * m + 1000, 3) for m in (original, released)), strict=True)
        one_person = np.zeros(len(original), int)  # which spares the trained attackers
        audited = reconstruct(original, released, noise, one_person)[0].attackers[1:4]
        for streamed, whole in zip(
            spectral_attack(parts, 9 * noise, (1, 2, 3)), audited, strict=True
        ):
            assert streamed.k == whole.k
            assert [streamed.error, whole.error.value] == pytest.approx([truth[whole.k]] * 2, 1e-4)
            assert whole.lower_bound - 1e-9 <= truth[whole.k] <= (whole.upper_bound or np.inf)
            upper_bounds += whole.upper_bound is not None
    assert upper_bounds > 30


@pytest.mark.parametrize("known", [True, False])
def test_strategy_2_and_the_optimal_threshold_are_near_the_best_rank(known):
    random = np.random.default_rng(1)
    for sigma in np.linspace(0.1, 2, 20):
        original = low_rank(random, 1000, 30, random.integers(1, 9))
        released = original + sigma * random.normal(size=original.shape)
        noise, best = sigma**2 * np.eye(30) if known else None, min(svd_errors(original, released))
        second, optimal = spectral_attack([(original, released)], noise, (2, 3))
        assert optimal.error <= 1.03 * best
        assert second.error <= (1.05 if sigma <= 1 else 1.1) * best


@pytest.mark.parametrize("shape", [(2000, 20), (100, 400)])
def test_the_noise_level_is_estimated_from_the_release(shape):
    random = np.random.default_rng(2)
    released = low_rank(random, *shape, 3) + 0.5 * random.normal(size=shape)
    assert Spectrum.of(Moments.of([released])).noise[0, 0] ** 0.5 == pytest.approx(0.5, rel=0.04)


def test_no_attacker_beats_the_gaussian_optimum_and_the_wiener_filter_reaches_it():
    random, variances = np.random.default_rng(3), np.array([2.5, 1, 0.4, 0.1])
    turn = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]) / 2
    original = random.normal(size=(5000, 4)) * variances**0.5 @ turn
    found = reconstruct(original, original + random.normal(size=(5000, 4)), np.eye(4))[0]
    best = np.mean(variances / (variances + 1)) ** 0.5
    assert found.error.low < best < found.error.high < best + 0.02
    assert errors(found)["Wiener filter"] == pytest.approx(best, abs=0.015)


def test_clusters_recoding_and_other_columns_are_all_put_to_use():
    random = np.random.default_rng(4)
    group = random.integers(4, size=1000)
    original = standard(random.normal(size=(4, 6))[group] + 0.05 * random.normal(size=(1000, 6)))
    found, filtered = reconstruct(original, original + 0.5 * random.normal(size=original.shape))
    assert errors(found)["mixture denoiser"] < 0.6 * errors(found)["trained linear filter"]
    assert np.sqrt(np.mean((filtered - original) ** 2)) == pytest.approx(found.error.value)

    unrelated = random.normal(size=original.shape)
    assert reconstruct(original, unrelated)[0].error.value > 0.99
    assert reconstruct(original, unrelated, clues=np.eye(4)[group])[0].error.value < 0.2
    plain = random.uniform(size=(1000, 2))
    assert reconstruct(plain, np.exp(-4 * plain))[0].error.value < 0.05


def test_a_persons_rows_count_once():
    random = np.random.default_rng(5)
    original, noise = random.normal(size=(2, 100, 3)).repeat(9, axis=1)
    apart, together = (
        reconstruct(original, original + noise, None, persons)[0].attackers[0].error
        for persons in (None, np.arange(900) // 9)
    )
    assert together.high - together.low == pytest.approx(3 * (apart.high - apart.low), rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(2, 5), (60, 5), (30, 80)])
@pytest.mark.parametrize("factor", [0, 1, 1e300, np.nan])
def test_awkward_tables_give_finite_figures(shape, factor):
    random = np.random.default_rng(6)
    original = random.normal(size=shape)
    original[:, 1], original[:, 2], original[:, 3] = 7, np.nan, 2 * original[:, 0]
    original[::3, 4] = np.nan
    found, filtered = reconstruct(original, original * factor)
    assert Reconstruction.model_validate_json(found.model_dump_json()) == found
    assert {"1", "2"}.isdisjoint(found.columns)
    assert (np.isnan(filtered) == np.isnan(original * factor)).all()
    assert factor != 1 or found.error.value == 0
    assert reconstruct(original[:, 1:3], original[:, 1:3])[0] is None
