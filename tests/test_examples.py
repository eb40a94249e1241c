"""The example policies and the walk-through, as a reader would run them."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from commands import forking, run_policy

from hideflow.census import census
from hideflow.policy.file import load_policy

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "examples").glob("*.toml"))
FIRST_ROWS = {"adult.csv": 14_000, "adult-train.csv": 5_000, "diabetic_data.csv": 12_000}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_an_example_says_which_file_it_needs(example):
    comments = [line for line in example.read_text().splitlines() if line.startswith("#")]
    assert load_policy(example).source.name in " ".join(comments)


@pytest.mark.parametrize(
    "example",
    [example for example in EXAMPLES if example.stem != "adult"],  # which test_run.py runs
    ids=lambda example: example.stem,
)
def test_an_example_publishes(example, shared_data, worker, tmp_path):
    for file in (*shared_data.glob("*/*"), *ROOT.glob("examples/*.csv")):
        (tmp_path / file.name).symlink_to(file)
    for name, rows in FIRST_ROWS.items():
        lines = (tmp_path / name).read_bytes().splitlines(keepends=True)
        (tmp_path / name).unlink()
        (tmp_path / name).write_bytes(b"".join(lines[: rows + 1]))
    (tmp_path / "adult.data").symlink_to(tmp_path / "adult-train.csv")
    for command in re.findall(r"^#   (.+)", example.read_text(), re.MULTILINE):
        subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    shutil.copy(example, tmp_path / "policy.toml")
    result = run_policy(worker, tmp_path)
    assert result["status"] == "published", result["reason"]
    assert "left out, as" not in Path(result["report"]).read_text()


def test_the_walkthrough(tmp_path, worker):
    census(3000).to_csv(tmp_path / "people.csv", index=False)
    page, policy = (ROOT / "docs" / "walkthrough.md").read_text(), tmp_path / "people.toml"
    for language, block in re.findall(r"```(sh|toml)\n(.*?)```", page, re.DOTALL):
        if language == "toml":
            policy.write_text(f"{policy.read_text()}\n{block}")
        else:
            for program, *arguments in map(shlex.split, block.splitlines()):
                done = forking(worker)(tmp_path, *arguments)
                assert (program, done.code) == ("hideflow", 0), done
    delivered = {file.name for file in (tmp_path / "people-0001-university").iterdir()}
    assert delivered == {"people-0001.csv", "datasheet.html", "manifest.json"}
    assert load_policy(policy).schedule.cron == "0 6 1 * *"


def test_every_link_in_the_docs_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\(([^)#:]+)[^):]*\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
