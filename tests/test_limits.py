"""The limits that are cheap to pass. `python -m benchmarks limits` tries them all, under caps."""

import pytest

from benchmarks.studies.limits.cases import CALLS, COMMANDS
from hideflow import InputError
from hideflow.cli import main


def cheap(cases):
    chosen = [case for case in cases if case.cheap]
    return pytest.mark.parametrize("case", chosen, ids=[f"{c.limit}, {c.door}" for c in chosen])


@cheap(COMMANDS)
def test_a_command_states_the_limit(case, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([case.door, *case.make(tmp_path)]) == 2
    assert case.says in " ".join(capsys.readouterr().err.split())


@cheap(CALLS)
def test_a_function_states_the_limit(case, tmp_path):
    with pytest.raises(InputError, match=case.says):
        case.make(tmp_path)()
