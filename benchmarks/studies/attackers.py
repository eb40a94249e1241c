"""Are the audit's attackers as strong as other people's?

Each figure is the share of the secret that is learned from an unprotected table, by one who knows
the secrets of four in five rows. The libraries' trees read categories natively, and stop early on
a tenth of their rows; each is given the better of two depths. "All there is" is known only where
the secret was planted. Then come three releases of Adult, beside anonymeter and pycanon.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.common import SECRET, read_adult
from benchmarks.harness import Call
from benchmarks.harness.measure import measure
from benchmarks.rivals.boosting import by_scikit_learn, by_xgboost, cross_fitted, share
from hideflow import audit_release, protect

DEPTHS, SAMPLED_ROWS, PLANTED_ROWS = (3, 6), 10_000, 6_000
COMMONEST = 200  # scikit-learn takes at most 255 categories


def real_tables(bench):
    """Each one's name, public columns, secret, and share that there is to learn."""
    adult = read_adult(bench.need("adult/adult.csv"))
    yield "Adult, salary", adult.drop(columns=SECRET), adult[SECRET], None
    some = adult.sample(SAMPLED_ROWS, random_state=0, ignore_index=True)
    yield "Adult, occupation", some.drop(columns="occupation"), some["occupation"], None
    stays = pd.read_csv(bench.need("diabetes/diabetic_data.csv"), keep_default_na=False)
    stays = stays.drop_duplicates("patient_nbr").sample(
        SAMPLED_ROWS, random_state=0, ignore_index=True
    )
    public = stays.drop(columns=["encounter_id", "patient_nbr", "age"])
    for name in public.filter(regex="^diag_"):
        common = public[name].value_counts().index[:COMMONEST]
        public[name] = "code " + public[name].where(public[name].isin(common), "other")
    yield "Diabetes, age over 70", public, stays["age"] >= "[70", None


def planted_tables():
    random = np.random.default_rng(5)
    codes, numbers = (
        random.integers(0, 4, (PLANTED_ROWS, 20)),
        random.normal(size=(PLANTED_ROWS, 8)),
    )
    letters = pd.DataFrame(np.take(list("abcd"), codes)).add_prefix("x")
    amounts = pd.DataFrame(np.exp(numbers / 2).round(4)).add_prefix("x")
    signs, cells = np.where(codes < 2, 1, -1), random.normal(0, 1.5, (4, 4, 4))
    form = np.einsum("ni,ij,nj->n", numbers, random.normal(size=(8, 8)), numbers)
    odds = {
        "XOR of two of 20 columns": (letters, 2 * signs[:, 3] * signs[:, 11]),
        "A table of three of 20 columns": (letters, cells[tuple(codes[:, [2, 7, 16]].T)]),
        "Three thresholds at once": (amounts, 4 * (numbers[:, :3] > [-0.5, 0, -1]).all(axis=1) - 2),
        "A wave in two numbers": (amounts, 2.5 * np.sin(2 * numbers[:, 0] + numbers[:, 1] ** 2)),
        "A quadratic form in 8 numbers": (amounts, 1.5 * (form - form.mean()) / form.std()),
    }
    for name, (public, logits) in odds.items():
        risks = expit(logits)
        secret = random.random(PLANTED_ROWS) < risks
        yield name, public, secret, share(secret * 1, np.column_stack([1 - risks, risks]))


def strengths(name, public, secret, truth):
    audit = audit_release(public.assign(secret=secret), public, private="secret").audit
    ours = [found.released.share.value for found in audit.strangers("secret")]
    shares = {"The audit": max(ours)}
    for library, fit in {"XGBoost": by_xgboost, "scikit-learn": by_scikit_learn}.items():
        shares[library] = max(cross_fitted(fit, public, secret, depth) for depth in DEPTHS)
    shown = {key: f"{max(value, 0):.3f}" for key, value in shares.items()}
    size = f"{len(public):,} × {public.shape[1]}"
    return {"Table": name, "Size": size, **shown, "All there is": f"{truth:.3f}" if truth else ""}


def beside_peers(bench):
    adult = read_adult(bench.need("adult/adult.csv"))
    public, path = adult.drop(columns=SECRET), bench.scratch / "released.csv"
    mapped = protect(adult, private=[SECRET], leakage=0.05, key=bytes(32))
    releases = {
        "Unprotected": public,
        "Sex, race and two age groups": public[["sex", "race"]].assign(
            age=np.where(public.age < 40, "young", "older")
        ),
        "A mapping at 0.05": mapped.data.iloc[np.argsort(mapped.source_rows)],
    }
    for name, released in releases.items():
        audit = audit_release(adult, released, private=SECRET).audit
        released.assign(**{SECRET: adult[SECRET].to_numpy()}).to_csv(path, index=False)
        guessed = Call("benchmarks.peers.risks:infer", path, SECRET, 1, needs="anonymeter")
        grouped = Call("benchmarks.peers.risks:smallest_group", path, SECRET, needs="pycanon")
        right = max(found.released.accuracy.value for found in audit.strangers(SECRET))
        yield {
            "Release of Adult": name,
            "Right: hideflow": f"{right:.1%}",
            "anonymeter": f"{measure(guessed, bench).figures['right']:.1%}",
            "k: hideflow": audit.singling.released.smallest,
            "pycanon": measure(grouped, bench).figures["k"],
        }


def study(bench):
    for tables in planted_tables(), real_tables(bench):
        yield from (strengths(*table) for table in tables if bench.wants(table[0]))
    if bench.wants("releases"):
        yield from beside_peers(bench)
