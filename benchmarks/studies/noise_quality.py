"""The reconstruction attacks and the noise mechanism: errors, distortion and true leakage.

The filters meet additive noise of half a standard deviation. True leakage is what scikit-learn's
models learn from 30,000 further people who are put through the same channel.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from hideflow import protect
from hideflow.attacks.probes.reconstruction import reconstruct
from hideflow.mechanisms.additive import categories
from hideflow.mechanisms.additive.columns import Numbers
from hideflow.mechanisms.additive.tuning import Tuner
from hideflow.numeric.spectral import spectral_attack
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.job import Job

KEY, LEAKAGE, POPULATION = bytes(32), 0.05, 60_000


def standard(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def filters(name, frame):
    original, random = standard(frame.to_numpy(float)), np.random.default_rng(0)
    columns = original.shape[1]
    for shape, noise in (("independent", np.eye(columns) / 4), ("shaped", np.cov(original.T) / 4)):
        released = original + random.multivariate_normal(np.zeros(columns), noise, len(original))
        found = {
            each.attacker: each for each in reconstruct(original, released, noise)[0].attackers
        }
        errors = {attacker: f"{each.error.value:.2f}" for attacker, each in found.items()}
        bound = found["spectral filter, strategy 2"].lower_bound
        yield {"File": name, "Noise": shape, **errors, "strategy 2's lower bound": f"{bound:.2f}"}


def distortions(name, frame):
    row = {"At reconstruction = 0.3": name}
    for shape in ("optimal", "independent"):
        options = {"reconstruction": 0.3, "shape": shape}
        result = protect(frame, mechanism="noise", noise=options, key=KEY)
        row[f"Distortion, {shape}"] = result.audit.cost.distortion
    return row


def over_the_best_rank():
    random = np.random.default_rng(10)
    for sigma in (0.25, 0.5, 1, 1.5):
        excess = []
        for rank in np.tile(np.arange(1, 9), 5):
            original = standard(random.normal(size=(2000, rank)) @ random.normal(size=(rank, 40)))
            released = original + sigma * random.normal(size=original.shape)
            found = spectral_attack([(original, released)], sigma**2 * np.eye(40), (2, 3))
            mean = released.mean(axis=0)
            left, values, right = np.linalg.svd(released - mean, full_matrices=False)
            guesses = (mean + left[:, :k] * values[:k] @ right[:k] for k in range(12))
            best = min(np.linalg.norm(guess - original) for guess in guesses)
            excess.append([each.error * np.linalg.norm(original) / best - 1 for each in found])
        second, optimal = (f"{worst:.1%}" for worst in np.max(excess, axis=0))
        yield {"Noise": sigma, "Worst over the best rank: strategy 2": second, "optimal": optimal}


def population(kind, rows, seed):
    """Twelve correlated columns, in which two directions carry a secret of three values."""
    random, fixed = np.random.default_rng(seed), np.random.default_rng(20)
    secret = random.integers(3, size=rows)
    latent = random.normal(size=(rows, 12))
    latent[:, :2] += np.array([[0, 0], [2, 0], [1, 2]])[secret]
    values = latent @ (np.eye(12) + 0.2 * fixed.normal(size=(12, 12)))
    if kind == "skewed":
        values[:, ::2], values[:, 1::4] = np.exp(values[:, ::2] / 2), values[:, 1::4].clip(0)
    return pd.DataFrame(values.round(3)).add_prefix("x").assign(secret=secret)


def share_learned(released, secret):
    half, before = len(secret) // 2, np.log(3)
    models = LogisticRegression(), HistGradientBoostingClassifier(max_iter=60, max_depth=5)
    whitened = np.linalg.svd(standard(released), full_matrices=False)[0] * len(secret) ** 0.5
    features = np.hstack([standard(released), whitened])
    fitted = (model.fit(features[:half], secret[:half]) for model in models)
    return (
        1 - min(log_loss(secret[half:], m.predict_proba(features[half:])) for m in fitted) / before
    )


def on_the_population(kind):
    """Apply each fold's channel to many more people, for an attacker who knows the fold."""
    frame, everyone = population(kind, 4000, 41), population(kind, POPULATION, 22)
    public, secret = [name for name in frame if name != "secret"], everyone.secret.to_numpy()
    settings = {"mechanism": "noise", "private": ["secret"], "public": public}
    protection = parse(Protection, settings | {"budget": {"leakage": LEAKAGE}})
    job = Job.first(pa.Table.from_pandas(frame), protection, KEY)
    numbers, random = Numbers.of(job.table), np.random.default_rng(23)
    aim = protection.budget.for_new_records
    tuner = Tuner(job, numbers, categories.draw(job, numbers, {}), None, aim)
    channel, setting = tuner.noisy.channel, tuner.choose()
    original = numbers.units.standard(everyone[public].to_numpy())
    ranges = np.array([[domain.low, domain.high] for domain in numbers.domains.values()]).T
    low, high = numbers.units.standard(ranges)

    def outcome(centre, covariance):
        noise = random.multivariate_normal(np.zeros(12), covariance, POPULATION)
        released = (centre + noise).clip(low, high)
        return share_learned(released, secret), np.mean((released - original) ** 2)

    outcomes = []
    for output in (channel(setting, only=fold) for fold in range(5)):
        stretch = tuner.noisy.stretch
        inputs = np.column_stack([channel.numbers / stretch, np.ones(len(frame))])
        gain = np.linalg.lstsq(inputs, output.centre / stretch)[0]
        centre = original.clip(low, high) @ gain[:-1] + gain[-1]
        outcomes.append(outcome(centre, output.covariance / np.outer(stretch, stretch)))
    share, distortion = np.mean(outcomes, axis=0)
    for variance in 2.0 ** np.arange(-1, 8):
        other, cost = outcome(original, variance * np.eye(12))
        if other < share:
            break
        leakier = other, cost
    return {
        f"At leakage = {LEAKAGE}": kind,
        "Distortion, optimal": distortion,
        "Leaking": f"{share:.3f}",
        "Distortion, independent": leakier[1],
        "Still leaking": f"{leakier[0]:.3f}",
    }


def study(bench):
    if bench.wants("ranks"):
        yield from over_the_best_rank()
    if bench.wants("true leakage"):
        yield from map(on_the_population, ("Gaussian", "skewed"))
    if bench.wants("CASC files"):
        frames = {
            "Census": pd.read_csv(bench.need("casc/CASCrefmicrodata.csv")),
            "EIA": pd.read_csv(bench.need("casc/EIA.csv")).iloc[:, 5:],
        }
        for name, frame in frames.items():
            yield from filters(name, frame)
        yield from (distortions(name, frame) for name, frame in frames.items())
