"""A policy that is run from another folder must not start a second history."""

import json
import shutil

import pytest
from commands import forking, in_process

from hideflow.census import census
from hideflow.errors import InputError
from hideflow.sharing.whereabouts import remember, require_same_workspace

POLICY = """
name = "c"
source = "c.csv"
private = ["income"]
public = ["sex", "education"]
budget.leakage = 0.2
schedule.cron = "0 6 * * *"
"""


@pytest.fixture
def policy(tmp_path, monkeypatch):
    for name in ("policies", "here", "there"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.delenv("HIDEFLOW_WORKSPACE", raising=False)
    (tmp_path / "policies/p.toml").write_text(POLICY)
    return tmp_path / "policies/p.toml"


def leave(root, file):
    (file := root / "steward" / file).parent.mkdir(parents=True)
    file.touch()


def test_a_rerun_from_another_folder_is_refused_and_told_the_way_on(
    policy, tmp_path, worker, capsys
):
    census(1000)[["sex", "education", "income"]].to_csv(policy.with_name("c.csv"), index=False)

    def run(folder, *flags):
        return json.loads(forking(worker)(folder, "run", policy, "--json", *flags).stdout)

    assert run(tmp_path / "there")["status"] == "published"
    first = tmp_path / "there/.hideflow"
    for command in ("run", "serve"):
        assert f"--workspace {first}." in in_process(capsys)(command, policy, code=2)["error"]
    assert not list((tmp_path / "here").iterdir())
    assert run(tmp_path / "here", "--workspace", first)["status"] == "unchanged"


@pytest.mark.parametrize(
    ("place", "theirs", "ours", "refused"),
    [
        ("policies", "c/0001/ledger", None, True),
        (".", "c/0001/ledger", None, True),
        ("policies", "c/0001/ledger", "c/draft-1/draft.csv", True),
        ("policies", "c/draft-1/draft.csv", None, True),
        ("policies", "c/draft-1/report.html", None, False),  # rejected
        ("policies", "other/0001/ledger", None, False),
        ("policies", "c/0001/ledger", "c/0001/ledger", False),
    ],
)
def test_a_workspace_nearby_is_found_without_a_note(policy, tmp_path, place, theirs, ours, refused):
    leave(tmp_path / place / ".hideflow", theirs)
    if ours:
        leave(tmp_path / "here/.hideflow", ours)
    if refused:
        with pytest.raises(InputError, match="Drawing the same records again"):
            require_same_workspace(policy, "c", None)
    require_same_workspace(policy, "c", tmp_path / "here/.hideflow" if refused else None)


def test_a_trial_elsewhere_or_a_lost_workspace_does_not_clear_the_note(
    policy, tmp_path, monkeypatch
):
    remember(policy, "c", policy.with_name(".hideflow"))
    assert list(policy.parent.iterdir()) == [policy]
    leave(real := tmp_path / "real", "c/0001/ledger")
    (trial := tmp_path / "trial").mkdir()
    for root in (real, trial):
        remember(policy, "c", root)
    with pytest.raises(InputError, match=f"published from the workspace {real},"):
        require_same_workspace(policy, "c", None)
    shutil.rmtree(real)
    with pytest.raises(InputError, match=f"has run in the workspace {real},"):
        require_same_workspace(policy, "c", None)
    monkeypatch.setenv("HIDEFLOW_WORKSPACE", "new")
    require_same_workspace(policy, "c", None)
