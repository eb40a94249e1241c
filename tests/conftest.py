import os
import subprocess
import sys
from pathlib import Path

import pytest

# An audit near its budget can go either way with the draws, so every workspace gets the same key.
os.environ["HIDEFLOW_NOISE_KEY"] = bytes(range(32)).hex()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def worker(tmp_path_factory):
    """A process that runs the policy in each folder that it is sent, all on one server."""
    script, home = Path(__file__).with_name("months.py"), tmp_path_factory.mktemp("home")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script, home], **pipes) as process:
        yield process


@pytest.fixture
def own_keys(monkeypatch):
    """Workspaces make their keys, as they do by default."""
    monkeypatch.delenv("HIDEFLOW_NOISE_KEY")
