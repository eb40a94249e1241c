"""The installed package, away from the checkout. Dependencies come from this environment."""

import json
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new git repository of the package as it now is, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("hideflow", "flows", "tasks", "sql"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / name, folder / name, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
        run("git", *command, folder=folder)
    return folder


def install(requirement, folder):
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    packages = run(python, "-c", "import site; print(site.getsitepackages()[0])", folder=folder)
    # A plain path adds the dependencies without the hook that makes the checkout importable.
    Path(packages.strip(), "dependencies.pth").write_text(site.getsitepackages()[0])
    run(python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, requirement, folder=folder)
    where = run(python, "-c", "import hideflow.sql as m; print(m.__file__)", folder=folder)
    assert Path(where).is_relative_to(folder)
    return python.with_name("hideflow")


def test_the_wheel_is_whole_and_makes_a_release(repository, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, repository, folder=tmp_path)
    (wheel,) = tmp_path.glob("hideflow-*.whl")
    sources = {
        str(("hideflow" if name != "hideflow" else "") / file.relative_to(repository))
        for name in ("hideflow", "flows", "tasks", "sql")
        for file in (repository / name).rglob("*")
        if file.suffix in (".py", ".sql")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert sources <= set(archive.namelist())

    result = json.loads(run(install(wheel, tmp_path), "demo", "--json", folder=tmp_path))
    assert result["status"] == "published" and Path(result["release"]).is_relative_to(tmp_path)
    assert list((tmp_path / "venv").rglob("softmin.softmin*.nbi")), "kernels were not cached"


def test_installing_from_a_git_url(repository, tmp_path):
    command = install(f"git+{repository.as_uri()}", tmp_path)
    assert run(command, "--version", folder=tmp_path).startswith("hideflow 0.")
