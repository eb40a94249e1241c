import hashlib
import itertools
import shutil
import subprocess
import sys

import pytest

from hideflow.errors import HideflowError, InputError
from hideflow.workspace import Workspace, durable

pytestmark = pytest.mark.usefixtures("own_keys")


def test_location_and_privacy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HIDEFLOW_WORKSPACE", raising=False)
    assert Workspace().root == tmp_path / ".hideflow"
    monkeypatch.setenv("HIDEFLOW_WORKSPACE", "env")
    assert Workspace().root == tmp_path / "env"
    assert Workspace("given").root.stat().st_mode & 0o777 == 0o700
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_other_peoples_folders_and_files_are_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not a workspace"):
        Workspace(tmp_path)
    with pytest.raises(InputError, match="cannot be a workspace"):
        Workspace(tmp_path / "notes.txt")
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_format_1_opens_and_a_later_format_does_not(tmp_path):
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys" / "noise.json").write_text(f'{{"format": 1, "key": "{"ab" * 32}"}}')
    (tmp_path / "hideflow-workspace.json").write_text('{"format": 1}')
    assert Workspace(tmp_path).noise_key() == b"\xab" * 32
    (tmp_path / "hideflow-workspace.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="Upgrade"):
        Workspace(tmp_path)


def test_the_key_is_made_once_and_never_replaced(tmp_path):
    workspace = Workspace(tmp_path / "a")
    assert workspace.noise_key() == Workspace(tmp_path / "a").noise_key()
    assert workspace.noise_key() != Workspace(tmp_path / "b").noise_key()
    workspace.store.put_bytes(b"used")
    shutil.rmtree(tmp_path / "a" / "keys")
    with pytest.raises(InputError, match="Restore it"):
        Workspace(tmp_path / "a")


def test_the_lock_waits_for_another_process_and_outlives_no_one(tmp_path):
    script = (
        "import sys; from hideflow.workspace import Workspace; w = Workspace(sys.argv[1])\n"
        "with w.lock(), w.scratch(): print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert list((tmp_path / "scratch").iterdir())
        with Workspace(tmp_path).lock(on_wait=holder.kill):
            assert holder.wait(timeout=30) == -9
            assert not list((tmp_path / "scratch").iterdir())


def test_the_store_notices_and_mends_damage(tmp_path):
    store = Workspace(tmp_path / "w").store
    (tmp_path / "a.csv").write_bytes(b"cells")
    ref = store.put_file(tmp_path / "a.csv")
    assert ref == store.put_bytes(b"cells", ".csv")
    assert ref.sha256 == hashlib.sha256(b"cells").hexdigest()
    store.path(ref).unlink()
    assert not store.is_intact(ref)
    store.path(ref).write_bytes(b"other")
    assert not store.is_intact(ref)
    assert store.path(store.put_bytes(b"cells", ".csv")).read_bytes() == b"cells"


def publish(workspace):
    releases = workspace.releases("census")
    release = releases.upcoming()
    data = workspace.store.path(workspace.store.put_bytes(b"rows", ".csv"))
    releases.stage(release, data, b"{}", {"mapping.npz": b"real rows"})
    release.reveal()
    return release


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_releases_are_numbered_and_apart_from_the_stewards_files(tmp_path):
    workspace = Workspace(tmp_path)
    releases = workspace.releases("census")
    first = publish(workspace)
    assert first.folder == tmp_path / "releases" / "census" / "0001"
    assert contents(first.folder) == {"census-0001.csv": b"rows", "manifest.json": b"{}"}
    assert contents(first.steward_folder) == {"mapping.npz": b"real rows"}
    with pytest.raises(HideflowError, match="not the next"):
        releases.stage(first, first.data(".csv"), b"", {})
    assert contents(releases.keep("blocked", {"report.html": b"no"})) == {"report.html": b"no"}

    shutil.rmtree(first.folder)
    second = publish(workspace)
    assert second.id == "census-0002"
    assert releases.published() == [first, second]


def test_a_failure_at_any_step_leaves_a_whole_release_or_none(tmp_path, monkeypatch):
    sync = durable._sync
    for step in itertools.count():
        workspace = Workspace(tmp_path / str(step))
        calls = itertools.count()

        def fail_once(path, calls=calls, step=step):
            if next(calls) == step:
                raise OSError
            sync(path)

        with monkeypatch.context() as patch:
            patch.setattr(durable, "_sync", fail_once)
            try:
                publish(workspace)
                break
            except OSError:
                pass
        visible = list(workspace.root.glob("releases/census/*"))
        assert publish(workspace).number == len(visible) + 1
        for release in workspace.releases("census").published():
            assert set(contents(release.folder)) == {f"{release.id}.csv", "manifest.json"}
            assert set(contents(release.steward_folder)) == {"mapping.npz"}
    assert step > 5
