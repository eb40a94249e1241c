"""The installed package, away from the checkout. Dependencies come from this environment."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pip
import pytest
from commands import server_of

CHECKOUT = Path(__file__).resolve().parents[1]
FOLDERS = ("hideflow", "flows", "tasks", "sql")
UNLENT = "draw.py"
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def repository(folder):
    """A new git repository of the package as it now is, committed or not."""
    for name in FOLDERS:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / name, folder / name, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
        run("git", *command, folder=folder)
    return folder


def install(wheel, folder):
    """The installed package's folder."""
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    packages = run(python, "-c", "import site; print(site.getsitepackages()[0])", folder=folder)
    # Plain paths add the dependencies without the hook that makes the checkout importable.
    dependencies = {str(Path(module.__file__).parents[1]) for module in (pip, pytest)}
    Path(packages.strip(), "dependencies.pth").write_text("\n".join(dependencies))
    flags = ["--ignore-installed", "--no-compile", *OFFLINE]
    run(python, "-m", "pip", "install", *flags, wheel, folder=folder)
    where = run(python, "-c", "import hideflow.sql as m; print(m.__file__)", folder=folder)
    assert Path(where).is_relative_to(folder)
    return Path(where).parents[1]


def lend_kernels(package):
    """Saves compiling them again. Numba takes a cached kernel whose source has the same time."""
    for cached in (CHECKOUT / "hideflow").rglob("*.nb[ic]"):
        copy = package / cached.relative_to(CHECKOUT / "hideflow")
        source = f"{cached.name.partition('.')[0]}.py"
        if source != UNLENT and (copy.parents[1] / source).exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(cached, copy)
            shutil.copystat(cached.parents[1] / source, copy.parents[1] / source)


def test_a_wheel_built_from_a_git_url_is_whole_and_makes_a_release(tmp_path, worker, monkeypatch):
    source = repository(tmp_path / "repository")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, f"git+{source.as_uri()}", folder=tmp_path)
    (wheel,) = tmp_path.glob("hideflow-*.whl")
    expected = {
        str(("hideflow" if name != "hideflow" else "") / file.relative_to(source))
        for name in FOLDERS
        for file in (source / name).rglob("*")
        if file.suffix in (".py", ".sql", ".html", ".css", ".svg")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert expected <= set(archive.namelist())

    package, command = install(wheel, tmp_path), tmp_path / "venv" / "bin" / "hideflow"
    assert run(command, "--version", folder=tmp_path).startswith("hideflow 0.")
    lend_kernels(package)
    for name, value in server_of(worker).items():
        monkeypatch.setenv(name, value)
    result = json.loads(run(command, "demo", "--json", folder=tmp_path))
    assert result["status"] == "published" and Path(result["release"]).is_relative_to(tmp_path)
    assert list(package.rglob(f"{Path(UNLENT).stem}.*.nbi")), "kernels were not cached"
