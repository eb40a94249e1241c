import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit
from scipy.stats import entropy
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from hideflow import protect
from hideflow.cli import main
from hideflow.errors import BlockedError, InputError
from hideflow.gate import decide
from hideflow.mechanisms.reduced import MECHANISM
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.frames import as_table
from hideflow.table.job import Job
from hideflow.wide.additive import Features
from hideflow.wide.critic import draw_chosen, train_critic
from hideflow.wide.crossed import _quick_scores, telling_pairs, with_cells
from hideflow.wide.grouped import Groups
from hideflow.wide.reading import shares
from hideflow.wide.steering import Moves

KEY = bytes(range(32))
ROWS = 3000


def coins(columns, seed=0):
    values = np.random.default_rng(seed).integers(2, size=(ROWS, columns))
    return pd.DataFrame(values).add_prefix("c")


def with_hints(frame, count, strength):
    random = np.random.default_rng(9)
    frame["s"] = random.integers(2, size=ROWS)
    for name in frame.columns[:count]:
        frame[name] = np.where(random.random(ROWS) < strength, frame.s, frame[name])
    return frame


def released(frame, **policy):
    result = protect(frame, private=["s"], key=KEY, **policy)
    shown = result.data.iloc[np.argsort(result.source_rows)].reset_index(drop=True)
    return result, shown, result.guarantee.disclosed["mapped_columns"]


def job_of(frame, keep=()):
    public = [name for name in frame if name not in ("s", *keep)]
    policy = Protection(private=["s"], public=public, keep=list(keep), budget={"leakage": 0.05})
    return Job.first(as_table(frame), policy, KEY)


def outsider(features, secret):
    model = HistGradientBoostingClassifier(max_iter=40, max_depth=3)
    chances = cross_val_predict(model, features, secret, cv=3, method="predict_proba")
    return 1 - log_loss(secret, chances) / np.log(2)


def test_an_xor_among_a_thousand_columns_is_found_and_hidden():
    frame = coins(1000)
    frame["s"] = frame.c17 ^ frame.c803
    result, shown, mapped = released(frame, leakage=0.05)
    assert mapped == ["c17", "c803"]
    assert shown.drop(columns=mapped).equals(frame.drop(columns=[*mapped, "s"]))
    assert 0.52 < ((shown.c17 ^ shown.c803) == frame.s).mean() < 0.64  # a share of 0.05 is 63%
    assert "three or more passed columns" in result.summary and "'c803'" in result.summary


def checkerboard(values, noise=0.0):
    """All cells are equally full, so none stands out. Also, where the secret was flipped."""
    first, second = np.divmod(np.arange(ROWS) % values**2, values)
    flipped = np.random.default_rng(3).random(ROWS) < noise
    frame = coins(22).assign(a=first, b=second, s=(first + second + flipped) % 2)
    return frame.astype({"a": "category", "b": "category"}), flipped


def told_by_parity(shown, secret):
    right = ((shown.a.astype(int) + shown.b.astype(int)) % 2 == secret).mean()
    return 1 - entropy([right, 1 - right], base=2)


def test_a_pair_that_only_the_audit_finds_is_pulled_in(monkeypatch):
    monkeypatch.setattr("hideflow.wide.survey.notable_pairs", lambda *_: np.zeros((0, 2), int))
    frame, _ = checkerboard(20)
    result, shown, mapped = released(frame, leakage=0.15)
    assert mapped == ["a", "b"] and "attempt 2" in result.summary
    assert 0.01 < told_by_parity(shown, frame.s) < 0.15


def test_a_pair_of_thin_cells_is_hidden_whatever_a_rows_own_secret():
    frame, flipped = checkerboard(30, noise=0.15)
    result, shown, mapped = released(frame, leakage=0.1)
    assert mapped == ["a", "b"]
    assert told_by_parity(shown, frame.s) < result.guarantee.leakage <= 0.1
    changed = (shown[mapped].astype(int) != frame[mapped].astype(int)).any(axis=1)
    assert changed[flipped].mean() == pytest.approx(changed[~flipped].mean(), abs=0.07)


def test_the_audit_reads_a_pair_with_the_originals_cells():
    frame, _ = checkerboard(30)
    table, folds = job_of(frame).table, np.random.default_rng(0).integers(5, size=ROWS)
    true, even = table.tuples[table.symbols], np.full((ROWS, 2), 0.5)
    random = np.random.default_rng(1)
    shown = np.where(random.random((ROWS, 1)) < 0.6, random.permutation(true), true)
    alone, helped = (
        shares(table, with_cells(table, shown, even, np.array([[22, 23]]), folds, original))[0]
        for original in (None, (true, even))
    )
    assert helped > 2 * alone > 0


def test_a_pair_with_too_many_cells_to_learn_is_not_vouched_for():
    first, second = np.random.default_rng(1).integers(50, size=(2, ROWS))
    frame = coins(22).assign(a=first, b=second, s=(first + second) % 2)
    with pytest.raises(InputError, match="cannot be vouched for by mapping 2 columns"):
        released(frame.astype({"a": "category", "b": "category"}), leakage=0.05)


def test_a_faint_checkerboard_is_found_among_a_thousand_many_valued_columns():
    random = np.random.default_rng(5)
    frame = pd.DataFrame(random.integers(10, size=(ROWS, 1000))).add_prefix("c")
    frame["s"] = (frame.c17 + frame.c803 + (random.random(ROWS) < 0.35)) % 2  # a share of 0.066
    table = job_of(frame).table
    found = telling_pairs(table, table.tuples[table.symbols], np.full((ROWS, 2), 0.5))
    assert found.tolist() == [[17, 803]]


@pytest.mark.parametrize("sizes", [(3, 7), (40, 90)])
def test_the_packed_scores_equal_the_definition(sizes):
    random = np.random.default_rng(6)
    codes, errors = random.integers(sizes, size=(900, 2)), random.integers(-20, 21, (900, 3))
    cells = pd.DataFrame(errors).groupby(list(codes.T))
    excess = (cells.sum() ** 2).sum(axis=1) / cells.size() - (errors**2).sum() / 900
    expected = excess.sum() / np.sqrt((cells.size() > 1).sum() + 1)
    assert _quick_scores(codes, errors, np.array(sizes))[0, 1] == pytest.approx(expected, 1e-5)


def test_many_telling_columns_are_mapped_by_groups():
    frame = with_hints(coins(30), 15, 0.25)
    result, shown, mapped = released(frame, leakage=0.1)
    assert mapped == [f"c{n}" for n in range(15)]
    assert outsider(shown, frame.s) < 0.1 < 0.3 < outsider(frame.drop(columns="s"), frame.s)
    assert (shown.mean() - frame.mean()).abs().max() < 0.04
    # What is called measured is no less than the attackers found in the file.
    found = [finding.released.share for finding in result.audit.strangers("s")]
    assert result.guarantee.basis == "measured"
    assert 0.1 > result.guarantee.leakage >= max(share.value for share in found)
    assert result.guarantee.secrets[0].share_with_margin >= max(share.high for share in found)


def by_groups(frame, groups, keep=()):
    """A table, and a strong mapping of it that knows the true chances in the column `p`."""
    table = job_of(frame.drop(columns="p"), keep).table
    chances = np.column_stack([1 - frame.p, frame.p])
    mapping = Groups(table, chances, [np.array(group) for group in groups], np.zeros((0, 2), int))
    return table, mapping, mapping.plan(300)


def drawn(table, plan, seed=0):
    random = np.random.default_rng(seed)
    return draw_chosen(table, plan, np.arange(len(table.released)), lambda _: random.random(ROWS))


def with_secret(frame, chances):
    return frame.assign(p=chances, s=(np.random.default_rng(8).random(ROWS) < chances) * 1)


def test_the_highest_lot_picks_the_last_symbol():
    stays, zeros = np.random.default_rng(0).random(100, np.float32) / 9, np.zeros(100, int)
    moves = Moves(stays, *np.ones((3, 1, 4)))
    assert (moves.draw(zeros, zeros, zeros, np.full(100, 1 - 2.0**-53)) == 3).all()


def test_a_changed_column_stays_as_related_to_a_kept_one():
    frame = coins(3)
    frame["outcome"] = np.where(frame.c2, frame.c0, frame.c1)
    frame = with_secret(frame[["outcome", "c0"]], 0.1 + 0.8 * frame.c0)
    table, _, plan = by_groups(frame, [[1]], ["outcome"])
    shown = drawn(table, plan)[:, 1]
    assert (shown != frame.c0).mean() > 0.2
    for outcome, rows in frame.groupby("outcome"):
        assert shown[rows.index].mean() == pytest.approx(0.25 + outcome / 2, abs=0.04)


@pytest.mark.parametrize("values", [3, 30])
def test_no_row_is_given_a_combination_that_few_people_have(values):
    frame = pd.DataFrame(np.random.default_rng(7).integers(values, size=(ROWS, 2))).add_prefix("c")
    frame.loc[0] = values  # with few values, this row has the pool of rare ones to itself
    frame = with_secret(frame, 0.1 + 0.8 * ((frame.c0 < values / 2) | (frame.index == 0)))
    table, _, plan = by_groups(frame, [[0, 1]])
    true = table.tuples[table.symbols] @ [100, 1]
    shown = np.array([drawn(table, plan, seed) @ [100, 1] for seed in range(30)])
    assert (shown != true).mean() > 0.2
    assert not np.isin(np.bincount(true, minlength=4000)[shown[shown != true]], [1, 2]).any()


def test_the_critic_hides_what_balanced_columns_tell_together():
    frame = coins(6)
    frame["c1"] = np.where(frame.c4 & frame.c5, frame.c1, frame.c0)
    frame = with_secret(frame, expit(1.5 * frame[["c0", "c2", "c3"]].sum(axis=1) - 2.25))
    table, mapping, plan = by_groups(frame, [[0], [1], [2], [3]])
    features = Features(table.released, table.labels)
    model = np.zeros((features.by_place.shape[1], 1))
    critic = train_critic(table, plan, np.arange(6), features, model, mapping.leans)

    def told(plan):
        shown = np.hstack([drawn(table, plan, seed) @ 2 ** np.arange(6) for seed in range(20)])
        return pd.Series(np.tile(frame.p, 20)).groupby(shown).transform("mean").var()

    assert told(plan | critic) < 0.6 * told(plan)


def test_a_distortion_budget_alone_is_kept():
    result, *_ = released(with_hints(coins(30), 15, 0.25), distortion=0.03)
    assert 0.02 < result.audit.cost.distortion <= 0.03


def test_columns_that_tell_only_through_others_are_mapped():
    frame = with_hints(coins(25), 1, 0.7)
    frame["c0"] = 2 * frame.c0 + frame.c1  # so c1 would show which rows were changed
    noise = np.random.default_rng(4).integers(8, size=ROWS)
    frame["c2"], frame["c3"] = noise + frame.s * frame.c4, noise
    mapped = MECHANISM.estimate(as_table(frame), job_of(frame).protection)["mapped"]
    assert mapped[:4].all() and not mapped[5:].any()


def test_a_secret_spread_thinly_over_all_columns_is_not_passed():
    frame = with_hints(coins(80), 80, 0.045)
    _, shown, mapped = released(frame, leakage=0.06)
    assert len(mapped) == 80
    correlations = [np.corrcoef(t[mapped].sum(axis=1), frame.s)[0, 1] for t in (frame, shown)]
    assert correlations[1] < 0.29 < correlations[0]


def test_a_leaking_remainder_fails_the_audit_and_is_pulled_in():
    job = job_of(with_hints(coins(25), 2, 0.6))
    survey = MECHANISM.estimate(job.cells, job.protection)
    survey |= {
        "mapped": np.arange(25) == 0,
        "links": np.zeros((0, 2), int),
        "telling": np.arange(1),
    }
    verdicts = []
    for aim in (Aim(leakage=0.05), Aim(leakage=0.04, allowance=0.5)):
        plan = MECHANISM.solve(job, survey, aim).arrays
        audit = MECHANISM.audit(job, MECHANISM.draw(job, plan).cells, plan)
        decision = decide(audit, job.protection.budget)
        verdicts.append((decision.verdict, decision.narrow, decision.tighten, plan["mapped"].sum()))
    assert verdicts == [("fail", 0.5, None, 1), ("pass", None, None, 2)]

    tampered = MECHANISM.draw(job, plan).cells.set_column(9, "c9", pa.array(np.ones(ROWS, int)))
    with pytest.raises(BlockedError, match="could not have given"):
        MECHANISM.audit(job, tampered, plan)
    later = replace(job, past=replace(job.past, memo={"mapped": ["c7"]}))
    assert MECHANISM.draw(later, plan).memo == {"mapped": ["c0", "c1", "c7"]}
    assert MECHANISM.solve(later, survey, Aim(leakage=0.05)).arrays["mapped"][7]


def test_with_nothing_to_hide_numbers_still_leave_as_their_bins():
    frame = with_hints(coins(25), 0, 0).assign(c3=np.random.default_rng(1).random(ROWS))
    result, shown, mapped = released(frame, leakage=0.05)
    assert mapped == [] and result.audit.cost.cells_changed == 0
    assert shown.c3.nunique() == 10


@pytest.mark.parametrize(
    "section",
    [
        {"mapping": {"known": ["c1"]}},
        {"mapping": {"caps": [{"column": "s", "value": 1, "certainty": 0.7}]}},
        {"isolation": {"group": 3}},
    ],
)
def test_what_reduction_cannot_honour_is_refused(section):
    with pytest.raises(InputError, match="reduce = false"):
        released(with_hints(coins(25), 2, 0.5), leakage=0.05, **section)


def test_reduction_can_be_forced_on_a_narrow_table():
    frame = with_hints(coins(4), 1, 0.6)
    assert released(frame, leakage=0.05, wide={"reduce": True})[2] == ["c0"]


@pytest.fixture
def run(worker, tmp_path):
    def run(frame, more=""):
        frame.rename_axis("id").to_csv(tmp_path / "people.csv")
        (tmp_path / "policy.toml").write_text(
            'name = "people"\nsource = "people.csv"\nid = "id"\nrelease_id = true\n'
            f'private = ["s"]\npublic = {json.dumps([name for name in frame if name != "s"])}\n'
            f"[budget]\nleakage = 0.2\n{more}"
        )
        print(tmp_path, file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    return run


def rows_of(result):
    assert result["status"] == "published", result["reason"]
    return pd.read_csv(result["release"], index_col="id").sort_index()


def test_a_release_by_groups_is_carried_into_the_next_without_an_erased_person(run, tmp_path):
    frame = with_hints(coins(22), 14, 0.25).map(["no", "yes"].__getitem__)
    frame.loc[:99, "c0"] = [f"planted-{person}-" for person in range(100)]
    first = rows_of(result := run(frame[:2000]))
    copied = first.c0[first.c0.str.startswith("planted") & (first.c0 != frame.c0[:2000])]
    value = copied.iloc[0]
    person, carriers = int(value.split("-")[1]), copied.index[copied == value]
    manifest = json.loads(Path(result["manifest"]).read_text())
    assert result["leakage"] <= manifest["leakage"]["measured"]["high"]
    (file,) = tmp_path.rglob("mapping.npz")
    with np.load(file) as kept:  # it outlasts an erasure, so it must describe no row
        assert "appeal 0" in kept and all(2000 not in array.shape for array in kept.values())

    assert (
        main(["erase", str(person), "--workspace", str(workspace := tmp_path / ".hideflow")]) == 0
    )
    assert not any(value.encode() in f.read_bytes() for f in workspace.rglob("*") if f.is_file())
    second, stayed = rows_of(run(frame)), first.drop([person, *carriers])
    assert len(second) == len(stayed) + 1000 and second.loc[stayed.index].equals(stayed)
    assert "[wide] reduce = true" in str(run(frame, "[wide]\nreduce = false"))


def test_erasure_withdraws_the_rows_that_were_given_a_persons_mapped_cells(run, tmp_path):
    frame = with_hints(coins(22), 10, 0.3)[:2000]
    first = rows_of(result := run(frame))
    mapped = json.loads(Path(result["manifest"]).read_text())["mapped_columns"]
    alone = frame.drop_duplicates(mapped, keep=False).reset_index()
    given = alone.merge(first.reset_index(), on=mapped).query("index != id")
    person = given["index"].value_counts().index[0]
    assert main(["erase", str(person), "--workspace", str(tmp_path / ".hideflow")]) == 0
    assert rows_of(run(frame)).equals(first.drop([person, *given.id[given["index"] == person]]))


def test_a_later_release_still_hides_a_pair_in_its_few_new_rows(run):
    frame, _ = checkerboard(20, noise=0.1)
    rows_of(run(frame[:2700]))
    new = rows_of(run(frame))[2700:]
    assert told_by_parity(new, frame.s[2700:]) < 0.2 < 0.4 < told_by_parity(frame, frame.s)
