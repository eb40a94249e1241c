"""Drafts, the decisions on them, and deliveries."""

import json
import shutil
import subprocess
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from commands import forking, in_process, run_policy

from hideflow.census import census
from hideflow.errors import InputError
from hideflow.policy.file import load_policy
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry, now
from hideflow.workspace import Release, Workspace, durable
from hideflow.workspace.store import file_sha256

PEOPLE = census(1500)[["record", "age", "sex", "education", "income"]]
POLICY = """
name = "c"
source = "c.csv"
id = "record"
private = ["income"]
public = ["age", "sex", "education"]
budget.leakage = 0.15
columns.age.bins = 4
approval = true
recipients.university = { purpose = "Wages", expires = 2999-01-01 }
recipients.ministry = { purpose = "Planning", expires = 2999-01-01, columns = ["sex", "age"] }
"""
WHY = ("--reason", "Agreed")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def set_up(folder, table=PEOPLE):
    table.to_csv(folder / "c.csv", index=False)
    (folder / "policy.toml").write_text(POLICY)
    return folder


@pytest.fixture(scope="module")
def run(worker):
    return partial(run_policy, worker)


@pytest.fixture(scope="module")
def drafted(run, tmp_path_factory):
    folder = set_up(tmp_path_factory.mktemp("drafted"))
    first = run(folder)
    edit(folder / "policy.toml", "0.15", "0.3")
    second = run(folder)
    assert [(d["status"], d["id"], d["audit"]) for d in (first, second)] == [
        ("draft", "c-draft1", "pass"),
        ("draft", "c-draft2", "pass"),
    ]
    return folder


@pytest.fixture
def project(drafted, tmp_path):
    """A copy of a project with two drafts, whose policy has the budget of the second."""
    return Path(shutil.copytree(drafted, tmp_path / "project"))


@pytest.fixture
def hideflow(capsys, monkeypatch, project):
    monkeypatch.chdir(project)
    monkeypatch.delenv("HIDEFLOW_WORKSPACE", raising=False)

    def hideflow(*arguments, code=0):
        answer = in_process(capsys)(*arguments, code=code)
        return answer.get("error", answer)

    return hideflow


@pytest.fixture
def trail(project):
    return Trail(Workspace(project / ".hideflow"))


@pytest.fixture
def release(hideflow):
    return hideflow("approve", "c-draft1", *WHY)


def draft_file(trail, name="draft.csv"):
    return trail.workspace.root / trail.find("c-draft1").artifact(name).path


def append(trail, **fields):
    with trail.writing():
        trail.append(Entry(**fields))


def test_approval_publishes_the_drafts_bytes_and_later_runs_build_on_them(
    hideflow, trail, project, run
):
    assert not trail.workspace.published()
    drafts = draft_file(trail).read_bytes()
    release = hideflow("approve", "c-draft1", *WHY, "--by", "ethics board")
    assert (release["id"], Path(release["release"]).read_bytes()) == ("c-0001", drafts)
    assert hideflow("show", "c-0001")["details"]["approval"] == {
        "draft": "c-draft1",
        "by": "ethics board",
        "reason": "Agreed",
        "sha256": file_sha256(draft_file(trail)),
        "waiver": None,
    }
    assert hideflow("show", "c-draft1")["decision"] == release["entry"]
    manifest = json.loads(Path(release["manifest"]).read_text())
    assert (manifest["audit"], manifest["budget"]["leakage"]) == ("pass", 0.15)
    hideflow("verify")
    assert "already approved as c-0001" in hideflow("approve", "c-draft1", *WHY, code=3)
    assert "already approved" in hideflow("reject", "c-draft1", *WHY, code=3)
    assert "c-0001, which was published" in hideflow("approve", "c-draft2", *WHY, code=3)
    edit(project / "policy.toml", "0.3", "0.15")
    assert run(project)["status"] == "unchanged"


def test_approval_needs_neither_prefect_nor_the_solver_and_can_be_reproduced(project, worker):
    def python(*arguments):
        command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("hideflow")]
        options = ["--json", "--workspace", project / ".hideflow"]
        return subprocess.run([*command, *arguments, *options], capture_output=True, text=True)

    approval = python("approve", "c-draft1", *WHY)
    assert json.loads(approval.stdout)["status"] == "published"
    imported = {line.split()[-1] for line in approval.stderr.splitlines()}
    assert "hideflow.sharing.drafts" in imported
    assert not imported & {"prefect", "numpy", "hideflow.solve"}
    assert forking(worker)(project, "reproduce", "c-0001").stdout.startswith("Reproduced")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda trail: edit(draft_file(trail), "female", "male"), "draft.csv was changed"),
        (lambda trail: draft_file(trail, "ledger.parquet").unlink(), "ledger.parquet was changed"),
        (lambda trail: edit(Path("c.csv"), "female", "male"), "c.csv, has changed"),
        (lambda trail: Path("c.csv").unlink(), "c.csv, is missing"),
        (lambda trail: append(trail, kind="erased"), "erasure of entry 3"),
        (lambda trail: append(trail, kind="published", release="d-0001"), "d-0001"),
        (
            lambda trail: append(
                trail, kind="pruned", removed=[trail.entry(1).artifact("snapshot")]
            ),
            "was pruned",
        ),
    ],
)
def test_a_stale_draft_is_refused(hideflow, trail, change, cause):
    change(trail)
    entries = trail.numbers()
    message = hideflow("approve", "c-draft1", *WHY, code=3)
    assert cause in message and "--draft" in message
    assert not trail.workspace.published() and trail.numbers() == entries


def test_an_approval_cut_short_after_its_entry_is_completed(hideflow, trail, monkeypatch):
    def interrupt(release):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Release, "reveal", interrupt)
        hideflow("approve", "c-draft1", *WHY, code=130)
    assert not trail.workspace.published()
    given = hideflow("export", "c-0001", "--recipient", "university")
    assert Path(given["release"]).read_bytes() == draft_file(trail).read_bytes()
    assert hideflow("verify")["notes"] == []


def test_rejection_deletes_every_copy_of_the_candidate(hideflow, trail):
    file = draft_file(trail)
    digests = {file_sha256(file), file_sha256(file.with_name("ledger.parquet"))}
    file.write_text(file.read_text() + "an edit")
    hideflow("reject", "c-draft1", *WHY)
    assert sorted(f.name for f in file.parent.iterdir()) == ["report.html", "report.json"]
    assert not digests & {file_sha256(f) for f in trail.workspace.root.rglob("*") if f.is_file()}
    assert "already rejected" in hideflow("approve", "c-draft1", *WHY, code=3)
    assert hideflow("approve", "c-draft2", *WHY)["id"] == "c-0001"
    hideflow("verify")


def test_only_a_waiver_publishes_an_inconclusive_audit(hideflow, project, run, worker):
    assert "leave out --waive" in hideflow("approve", "c-draft1", *WHY, "--waive", "x", code=2)
    shutil.rmtree(project / ".hideflow")
    set_up(project, PEOPLE.assign(income=["high"] * 15 + ["low"] * 1485))
    edit(project / "policy.toml", "0.15", "1.0")
    edit(project / "policy.toml", "approval = true", "")
    blocked = forking(worker)(project, "run", "policy.toml")
    assert blocked.code == 3
    assert "run policy.toml --draft" in blocked.stdout and "--waive" in blocked.stdout

    edit(project / "policy.toml", 'name = "c"', 'name = "c"\napproval = true')
    draft = run(project)
    assert (draft["status"], draft["audit"]) == ("draft", "inconclusive")
    assert {"ingest", "validate", "estimate", "solve", "audit"} <= set(draft["cached"])
    assert "--waive" in hideflow("approve", draft["id"], *WHY, code=3)
    hideflow("approve", draft["id"], *WHY, "--waive", "The income is public")
    assert hideflow("show", "c-0001")["details"]["approval"]["waiver"] == "The income is public"
    manifest = Path(hideflow("export", "c-0001", "--recipient", "ministry")["manifest"]).read_text()
    assert json.loads(manifest)["audit"] == "inconclusive" and "income" not in manifest


def test_a_failed_audit_leaves_nothing_to_approve(hideflow, project, run, release):
    edit(project / "policy.toml", "0.3", "0.01")  # the release has already told more than this
    failed = run(project)
    assert (failed["status"], failed["audit"], failed["id"]) == ("blocked", "fail", None)
    assert "not a draft" in hideflow("approve", failed["entry"], *WHY, "--waive", "x", code=3)


@pytest.mark.parametrize(
    ("recipient", "purpose", "columns"),
    [
        ("university", "Wages", ["age", "sex", "education"]),
        ("ministry", "Planning", ["age", "sex"]),
    ],
)
def test_a_recipient_gets_their_columns_and_can_verify_them(
    hideflow, trail, release, recipient, purpose, columns
):
    key = hideflow("key", "--rotate")["key"]
    given = hideflow("export", "c-0001", "--recipient", recipient)
    file = Path(given["release"])
    assert sorted(f.name for f in file.parent.iterdir()) == [
        "c-0001.csv",
        "datasheet.html",
        "manifest.json",
    ]
    assert pd.read_csv(file).equals(pd.read_csv(release["release"])[columns])
    manifest = json.loads(Path(given["manifest"]).read_text())
    assert [column["name"] for column in manifest["columns"]] == columns
    hideflow("verify", file, "--public-key", key)
    hideflow("verify", "--checkpoint", given["manifest"])
    entry, terms = trail.head(), {"purpose": purpose, "expires": "2999-01-01"}
    assert (entry.kind, entry.release) == ("delivered", "c-0001")
    assert entry.details == {"recipient": recipient} | terms
    shown = hideflow("show", "c-0001")
    assert shown["deliveries"] == [entry.number]
    assert shown["details"]["policy"]["recipients"][recipient]["purpose"] == purpose


def test_export_follows_the_policy_as_it_is_now(hideflow, project, release):
    policy, today = project / "policy.toml", now().date()
    export = ("export", "c-0001", "--recipient", "library")
    assert "no recipient 'library'" in hideflow(*export, code=3)
    edit(policy, "university", "library")
    edit(policy, "2999-01-01", str(today - timedelta(days=1)))
    assert "expired" in hideflow(*export, code=3)
    edit(policy, str(today - timedelta(days=1)), str(today + timedelta(days=1)))
    moved = policy.rename(project / "moved.toml")
    assert "--policy" in hideflow(*export, code=2)
    hideflow(*export, "--policy", moved)
    edit(moved, 'name = "c"', 'name = "d"')
    assert "is the policy 'd'" in hideflow(*export, "--policy", moved, code=2)


def test_a_refused_export_writes_and_records_nothing(hideflow, trail, project, release):
    def refusal(label="c-0001", to="out", code=3):
        before = trail.numbers(), sorted(project.iterdir())
        message = hideflow("export", label, "--recipient", "university", "--to", to, code=code)
        assert (trail.numbers(), sorted(project.iterdir())) == before
        return message

    assert "hideflow approve c-draft2" in refusal("c-draft2")
    assert "not an empty folder" in refusal(to=project, code=2)
    assert "not an empty folder" in refusal(to="c.csv", code=2)
    assert "cannot be made" in refusal(to="c.csv/out", code=2)
    assert "inside the workspace" in refusal(to=".hideflow/releases/c/0002", code=2)
    edit(Path(release["release"]), "female", "male")
    assert "is not what entry 3 recorded" in refusal()
    append(trail, kind="erased", removed=[trail.find("c-0001").artifact("release")])
    assert "was erased: see entry 4" in refusal()


def test_a_delivery_is_recorded_before_its_files_appear(hideflow, trail, release, monkeypatch):
    out, move = Path("out").resolve(), durable.move

    def interrupt_at_the_folder(source, target):
        if target == out:
            raise KeyboardInterrupt
        move(source, target)

    monkeypatch.setattr(durable, "move", interrupt_at_the_folder)
    hideflow("export", "c-0001", "--recipient", "university", "--to", out, code=130)
    assert trail.head().kind == "delivered"
    assert sorted(f.name for f in Path().iterdir()) == [".hideflow", "c.csv", "policy.toml"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["sex", "age"]', '["income"]', "'income', which is not released"),
        ('["sex", "age"]', '["record"]', "'record', which is not released"),
        ('["sex", "age"]', "[]", "ministry.columns"),
        ("2999-01-01", "2999", "use a date"),
        ('"Wages"', '" "', "university.purpose"),
        ("purpose", "purpse", "did you mean 'purpose'"),
        ("university", '"../up"', "names a folder"),
    ],
)
def test_a_bad_recipient_is_explained(tmp_path, old, new, message):
    (tmp_path / "policy.toml").write_text(POLICY.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path / "policy.toml")
