"""What serving needs before any server: its policy sections, the watch and the webhook."""

import socket
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from hideflow.cli import main
from hideflow.flows import webhook
from hideflow.flows.watch import Watch
from hideflow.policy.file import load_policy
from hideflow.policy.serving import Notify

POLICY = """
name = "t"
source = "t.csv"
private = ["s"]
public = ["x"]
budget = { leakage = 0.1 }
"""
DAILY = '[schedule]\ncron = "0 6 * * *"\n'


@pytest.mark.parametrize(
    ("sections", "complaint"),
    [
        ("", "Nothing says when to run"),
        ('[schedule]\ncron = "daily"', "schedule.cron: use five fields"),
        ('[schedule]\ncron = "61 * * * *"', "schedule.cron: bad minute"),
        ('[schedule]\ncron = "0 0 31 2 *"', "schedule.cron: bad day"),
        ('[schedule]\ncron = "0 0 LW * *"', "schedule.cron"),
        (DAILY + 'timezone = "Paris"', "schedule.timezone: use an IANA"),
        (DAILY + 'timzone = "UTC"', "schedule.timzone: unknown key (did you mean 'timezone'?)"),
        ("[trigger]", "set path, event or both"),
        ('[trigger]\npath = "nowhere"', "nowhere is missing"),
        ('[trigger]\nevent = "prefect.flow-run.Failed"', "could trigger the next"),
        (DAILY + '[notify]\nwebhook_env = "UNSET_HOOK"', "URL in the variable UNSET_HOOK"),
        (DAILY + '[notify]\nwebhook_env = "http://127.0.0.1/SECRET"', "name the environment"),
    ],
)
def test_a_mistake_stops_serve_before_anything_starts(tmp_path, capsys, sections, complaint):
    (tmp_path / "t.csv").write_text("s,x\n")
    (tmp_path / "p.toml").write_text(POLICY + sections)
    assert main(["serve", str(tmp_path / "p.toml"), "--workspace", str(tmp_path / "w")]) == 2
    errors = capsys.readouterr().err
    assert complaint in errors and "SECRET" not in errors
    assert not (tmp_path / "w").exists()


def test_the_sections_are_no_part_of_a_dumped_policy(tmp_path):
    (tmp_path / "plain.toml").write_text(POLICY)
    (tmp_path / "served.toml").write_text(POLICY + DAILY + '[trigger]\npath = "in"')
    plain, served = load_policy(tmp_path / "plain.toml"), load_policy(tmp_path / "served.toml")
    assert served.trigger.path == tmp_path / "in"
    assert served.model_dump() == plain.model_dump()


def test_a_file_is_news_once_and_settles_only_after_its_last_change(tmp_path):
    watch, file = Watch(tmp_path, 10, tmp_path / "workspace"), tmp_path / "deep" / "t.csv"
    file.parent.mkdir()
    for now in (0, 8, 16):
        file.write_text("x" * now)
        watch.look(now)
    assert watch.has_news() and not watch.is_settled(25) and watch.is_settled(26)
    watch.acknowledge()
    watch.look(30)
    assert not watch.has_news()
    file.unlink()
    watch.look(40)
    assert not watch.has_news()


def test_temporary_files_and_the_workspace_are_not_news(tmp_path):
    for name in ("t.csv.part", ".t.csv.Xy12", ".git/index", "workspace/release.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    watch = Watch(tmp_path, 10, tmp_path / "workspace")
    watch.look(0)
    assert not watch.has_news()
    (tmp_path / "t.csv.part").rename(tmp_path / "t.csv")
    watch.look(1)
    assert watch.has_news()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who has a file open")
def test_a_stalled_writer_keeps_a_file_unsettled_and_a_reader_does_not(tmp_path):
    file = tmp_path / "t.csv"
    watch = Watch(file, 10, tmp_path / "workspace")
    with file.open("w"):
        watch.look(0)
        assert not watch.is_settled(1000)
    with file.open():
        assert watch.is_settled(1000)


@pytest.mark.parametrize("watched", ["t.db", "."])
def test_a_commit_to_sqlite_is_news_and_reading_it_is_not(tmp_path, watched):
    file, watch = tmp_path / "t.db", Watch(tmp_path / watched, 10, tmp_path / "workspace")

    def is_news(act):
        watch.look(0)
        watch.acknowledge()
        time.sleep(0.02)  # file times are coarse
        act()
        watch.look(0)
        return watch.has_news()

    def read():
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as reader:
            reader.execute("SELECT * FROM t").fetchall()

    with closing(sqlite3.connect(file, isolation_level=None)) as program:
        program.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
        assert is_news(lambda: program.execute("INSERT INTO t VALUES (1)"))
        assert watch.is_settled(10) and not is_news(read)
    assert not is_news(read) and not is_news(read)


def test_the_suggested_trigger_is_the_sources_own_pattern(tmp_path, capsys):
    (tmp_path / "p.toml").write_text(POLICY.replace("t.csv", "parts/*.csv"))
    assert main(["serve", str(tmp_path / "p.toml")]) == 2
    assert 'path = "parts/*.csv"' in capsys.readouterr().err


def test_a_webhook_that_is_down_is_reported_without_its_url(monkeypatch):
    monkeypatch.setattr(webhook, "DELAYS", [0, 0])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{closed.getsockname()[1]}/SECRET")
        fault = webhook.post(Notify(webhook_env="HOOK"), {})
    assert fault == "The webhook in HOOK was not notified (URLError)."
