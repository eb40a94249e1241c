"""The trail by itself, with stand-in files and no Prefect."""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from datetime import timedelta
from multiprocessing import get_context

import pytest
from commands import in_process

from hideflow.cli import main
from hideflow.errors import InputError
from hideflow.trail import chain, upkeep
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry, now
from hideflow.trail.run import recording
from hideflow.trail.verify import verify_workspace
from hideflow.workspace import Workspace
from hideflow.workspace.seal import public_key, seal

pytestmark = pytest.mark.usefixtures("own_keys")


def publish(root, cells=b"cells"):
    with recording(Workspace(root)) as run:
        store, releases = run.workspace.store, run.workspace.releases("t")
        run.entry.name, release = "t", releases.upcoming()
        run.keep("snapshot", store.put_bytes(cells, ".snapshot"))
        data, name = store.put_bytes(b"rows", ".csv"), release.data(".csv").name
        manifest = {"format": 1, "id": release.id, "file": {"name": name, "sha256": data.sha256}}
        releases.stage(release, store.path(data), json.dumps(manifest).encode(), {"draws": b"d"})
        run.keep("release", release.staged / name, at=release.data(".csv"))
        run.keep("manifest", release.staged / "manifest.json", at=release.manifest)
        run.end("published", None, release.id)
    return release


def problems(root):
    return verify_workspace(Trail(Workspace(root, reading=True)), None, []).problems


def kinds(trail):
    return [trail.entry(number).kind for number in trail.numbers()]


@pytest.fixture
def trail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HIDEFLOW_WORKSPACE", raising=False)
    for cells in (b"a", b"b", b"c"):
        publish(".hideflow", cells)
    return Trail(Workspace())


@pytest.fixture
def cli(capsys):
    return in_process(capsys)


def replace(file, old, new):
    content = file.read_bytes()
    assert old in content
    file.chmod(0o600)
    file.write_bytes(content.replace(old, new))


def swap(trail):
    first, second = trail.file(1).read_bytes(), trail.file(2).read_bytes()
    trail.file(1).write_bytes(second)
    trail.file(2).write_bytes(first)


def resign(trail, number, secret):
    entry = trail.entry(number).model_copy(update={"actor": "other", "key": public_key(secret)})
    trail.file(number).write_bytes(seal(entry.model_dump_json().encode() + b"\n", secret))


def file_of(trail, name):
    return trail.workspace.root / trail.entry(2).artifact(name).path


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda t: replace(t.file(2), b"published", b"blocked"), "Entry 2 was edited"),
        (lambda t: t.file(2).write_bytes(b""), "Entry 2 was edited"),
        (lambda t: t.file(2).unlink(), "Entry 2 is missing"),
        (lambda t: t.file(1).unlink(), "Entry 1 is missing"),
        (lambda t: t.file(3).unlink(), "t-0003 has no entry"),
        (swap, "Entry 2 was moved"),
        (lambda t: resign(t, 2, t.signing_key()), "Entry 2 was replaced"),
        (lambda t: resign(t, 3, bytes(32)), "Entry 3 was signed by a key"),
        (lambda t: replace(file_of(t, "release"), b"rows", b"mine"), "entry 2) was changed"),
        (lambda t: file_of(t, "snapshot").unlink(), "(snapshot, entry 2) is missing"),
        (lambda t: replace(file_of(t, "manifest"), b't-0002"', b'x"'), "entry 2) was changed"),
        (lambda t: replace(file_of(t, "manifest"), b'"2:', b'"1:'), "signature and checkpoint"),
    ],
)
def test_verify_names_the_damage(trail, cli, damage, named):
    assert cli("verify")["status"] == "verified"
    damage(trail)
    assert named in cli("verify", code=3)["problems"][0]
    assert "No bundle" in cli("evidence", "bundle", code=3)["error"]


def test_a_checkpoint_shows_a_cut_off_or_rewritten_trail(trail, cli):
    shutil.copy(".hideflow/releases/t/0003/manifest.json", "held.json")
    held = ["held.json", cli("evidence", "held.jsonl")["bundle"], cli("verify")["checkpoint"]]
    trail.file(3).unlink()
    for side in ("releases", "steward"):
        shutil.rmtree(f".hideflow/{side}/t/0003")
    for fault in ("cut off", "rewritten"):
        cli("verify")
        for checkpoint in held:
            assert fault in cli("verify", "--checkpoint", checkpoint, code=3)["problems"][0]
        publish(".hideflow")


def test_an_auditor_and_a_recipient_need_only_the_public_key(trail, cli, tmp_path):
    first = cli("key")["key"]
    second = cli("key", "--rotate")["key"]
    assert first != second
    cli("verify", "--public-key", second)
    assert len(list(tmp_path.glob(".hideflow/keys/signing-*"))) == 1
    cli("evidence", "bundle")
    shutil.move(".hideflow/releases/t/0002", "received")
    shutil.rmtree(".hideflow")

    stranger = public_key(bytes(32))
    for key in (first, second):
        cli("verify", "bundle", "--public-key", key, "--checkpoint", "received/manifest.json")
    cli("verify", "bundle", code=2)
    cli("verify", "bundle", "--public-key", stranger, code=3)
    lines = (tmp_path / "bundle").read_bytes().splitlines(keepends=True)
    for order, named in {
        (0, 1, 3, 4, 5): "Entry 2 is missing",
        (0, 2, 1, 3, 4, 5): "Entry 2 was moved",
        (0, 1, 2, 3): "latest key",
    }.items():
        (tmp_path / "cut").write_bytes(b"".join(lines[i] for i in order))
        assert named in cli("verify", "cut", "--public-key", first, code=3)["problems"][0]

    for target in ("received", "received/manifest.json", "received/t-0002.csv"):
        cli("verify", target, "--public-key", first)
    cli("verify", "received", "--public-key", stranger, code=3)
    replace(tmp_path / "received/t-0002.csv", b"rows", b"mine")
    assert "not the file" in cli("verify", "received", code=3)["problems"][0]
    replace(tmp_path / "received/manifest.json", b'"t-0002"', b'"t-0009"')
    assert "was edited" in cli("verify", "received", code=3)["problems"][0]
    assert "no workspace" in cli("log", code=2)["error"]
    assert not (tmp_path / ".hideflow").exists()


def test_a_bundle_that_lost_its_last_entry_fails(trail, cli, tmp_path):
    key = cli("evidence", "bundle")["key"]
    replace(tmp_path / "bundle", trail.file(3).read_bytes(), b"")
    assert "cut off" in cli("verify", "bundle", "--public-key", key, code=3)["problems"][0]


def test_keys_from_the_environment_stay_off_the_disk(tmp_path, monkeypatch, cli):
    for name, digit in (("NOISE", "1"), ("SIGNING", "2")):
        monkeypatch.setenv(f"HIDEFLOW_{name}_KEY", digit * 64)
    publish(tmp_path)
    rotate = ("key", "--rotate", "--workspace", tmp_path)
    assert "HIDEFLOW_NEW_SIGNING_KEY" in cli(*rotate, code=2)["error"]
    monkeypatch.setenv("HIDEFLOW_NEW_SIGNING_KEY", "3" * 64)
    assert cli(*rotate)["key"] == public_key(b"\x33" * 32)
    monkeypatch.delenv("HIDEFLOW_NEW_SIGNING_KEY")
    with pytest.raises(InputError, match="HIDEFLOW_SIGNING_KEY is not this workspace's"):
        publish(tmp_path)
    monkeypatch.setenv("HIDEFLOW_SIGNING_KEY", "3" * 64)
    publish(tmp_path)
    for key, fault in (("4" * 64, "not this workspace's"), ("4", "64 hex"), ("", "missing")):
        monkeypatch.setenv("HIDEFLOW_NOISE_KEY", key)
        with pytest.raises(InputError, match=fault):
            Workspace(tmp_path)
    assert not (tmp_path / "keys").exists()
    assert not problems(tmp_path)


def test_a_lost_signing_key_is_never_replaced(trail, tmp_path):
    next(tmp_path.glob(".hideflow/keys/signing-*")).unlink()
    with pytest.raises(InputError, match=r"signing key .* is missing"):
        publish(".hideflow")
    assert len(trail.numbers()) == 3


def test_snapshots_are_pruned_by_when_they_were_last_read(trail, cli, monkeypatch):
    assert cli("prune", "--keep-days", 30)["pruned"] == 0
    for module in (chain, upkeep):
        monkeypatch.setattr(module, "now", lambda: now() + timedelta(days=31))
    publish(".hideflow", b"a")
    pruned = cli("prune")
    assert [file.read_bytes() for file in trail.workspace.store.folder.glob("*.snapshot")] == [b"a"]
    assert sum(f"pruned: see entry {pruned['entry']}" in n for n in cli("verify")["notes"]) == 2
    assert cli("reproduce", "t-0002") == {"status": "pruned", "entry": 6, "id": "t-0002"}

    publish(".hideflow", b"b")  # Read again, so it must be there again.
    file_of(trail, "snapshot").unlink()
    assert "(snapshot, entry 7) is missing" in cli("verify", code=3)["problems"][0]
    cli("reproduce", "t-0002", code=3)


def test_a_snapshot_that_an_erasure_rewrote_keeps_its_own_period(trail, cli, monkeypatch):
    def in_days(days):
        for module in (chain, upkeep):
            monkeypatch.setattr(module, "now", lambda: now() + timedelta(days=days))

    def snapshots():
        return {file.read_bytes() for file in trail.workspace.store.folder.glob("*.snapshot")}

    in_days(20)
    publish(".hideflow", b"b")
    store, old = trail.workspace.store, [trail.entry(n).artifact("snapshot") for n in (1, 2)]
    for mark in ("1", "2"):
        files = {name: store.put_bytes(f"{name}{mark}".encode(), ".snapshot") for name in "ab"}
        new = [trail.artifact(name, store.path(ref)) for name, ref in files.items()]
        with trail.writing():
            trail.append(Entry(kind="erased", artifacts=new, removed=old))
        old = new
    for days, left in ((20, {b"a2", b"b2", b"c"}), (31, {b"b2"}), (51, set())):
        in_days(days)
        cli("prune", "--keep-days", 30)
        assert snapshots() == left


def test_entries_are_found_by_a_field_however_late_it_comes(trail):
    with trail.writing():
        trail.append(Entry(kind="erased", actor="a" * 5000))
        trail.append(Entry(kind="pruned", reason='"kind":"erased"', details={"kind": "erased"}))
    assert [entry.number for entry in trail.having("kind", "erased")] == [4]


@pytest.mark.parametrize("fields", [{}, {"kind": ["of a new form"]}])
def test_a_newer_trail_asks_for_an_upgrade(trail, cli, fields):
    newer = trail.entry(3).model_dump(mode="json") | {"format": 2} | fields
    trail.file(3).write_bytes(seal(json.dumps(newer).encode(), trail.signing_key()))
    for command in ("log", "verify"):
        assert "Upgrade hideflow" in cli(command, code=2)["error"]


def test_any_kind_of_entry_may_remove_files(trail, cli):
    gone = [trail.entry(2).artifact(name) for name in ("snapshot", "release")]
    with trail.writing():
        trail.append(Entry(kind="erased", removed=gone))
    assert not file_of(trail, "release").exists()
    assert all("was erased: see entry 4" in note for note in cli("verify")["notes"])
    assert cli("reproduce", "t-0002")["status"] == "erased"


def in_a_child(work):
    child = get_context("fork").Process(target=work)
    child.start()
    child.join()
    return child.exitcode


def killed_at(step, work):
    """SIGKILL a process at its step-th sync, or let it finish. Each write syncs on both sides."""

    def doomed():
        calls = itertools.count()
        os.fsync = lambda _: next(calls) == step and os.kill(os.getpid(), signal.SIGKILL)
        work()

    code = in_a_child(doomed)
    assert code in (0, -signal.SIGKILL)
    return code != 0


def test_a_kill_at_any_write_leaves_a_release_with_its_entry_or_neither(tmp_path):
    seen = set()
    for step in itertools.count():
        root = tmp_path / str(step)
        killed = killed_at(step, lambda root=root: publish(root))
        trail = Trail(Workspace(root))
        assert not problems(root)
        visible = bool(list(root.glob("releases/t/*")))
        entered = kinds(trail)
        publish(root)
        assert not problems(root)
        assert kinds(trail).count("published") == len(list(root.glob("releases/t/*")))
        seen.add((visible, *entered, "then", *kinds(trail)))
        if not killed:
            break
    assert seen == {
        (False, "then", "published"),
        (False, "then", "failed", "published"),
        (False, "published", "then", "published", "published"),
        (True, "published", "then", "published", "published"),
    }


@pytest.mark.parametrize("command", [["key", "--rotate"], ["prune", "--keep-days", "0"]])
def test_a_kill_during_upkeep_leaves_a_working_trail(tmp_path, command):
    for step in itertools.count():
        root = tmp_path / str(step)
        publish(root, b"old")
        killed = killed_at(step, lambda root=root: main([*command, "--workspace", str(root)]))
        publish(root)
        assert not problems(root)
        if not killed:
            break
    assert step >= 4


def test_a_committed_release_that_is_damaged_is_abandoned(trail):
    release = trail.workspace.releases("t").published()[-1]
    release.folder.rename(release.staged)  # as a kill before the last rename leaves it
    (release.staged / "t-0003.csv").write_bytes(b"ro")
    assert publish(".hideflow") == release
    assert kinds(trail)[2:] == ["published", "abandoned", "published"]
    assert not problems(".hideflow")


def test_a_write_that_fails_is_recorded(trail):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        with pytest.raises(OSError, match="too large"):
            publish(".hideflow", bytes(20_000))

    assert in_a_child(limited) == 0
    assert (trail.head().kind, trail.head().reason) == ("failed", "Stopped by OSError.")
    assert not problems(".hideflow")


def test_reading_the_trail_imports_nothing_heavy(trail):
    script = (
        "import sys; from hideflow.cli import main\n"
        "assert not any(map(main, (['log'], ['show', 't-0001'], ['verify'])))\n"
        "assert not {'prefect', 'great_expectations', 'numba', 'xgboost'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
