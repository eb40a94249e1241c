"""`hideflow run` as a side of a comparison, and the least that any release costs."""

import json
import re
from collections import Counter

from benchmarks.harness import HIDEFLOW, Call, Command
from benchmarks.server import env

KEY = bytes(range(32))  # so that every run draws alike, and its audit ends alike
SHOWN_SECONDS = 0.1  # the resolution of the stage times that the command prints


def toml(value):
    if isinstance(value, dict):
        return f"{{{', '.join(assignments(value))}}}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def assignments(settings):
    return [f"{json.dumps(key)} = {toml(value)}" for key, value in settings.items()]


def hideflow(workspace, *words, server=None):
    """The command's words. Without a server, it starts its own."""
    settings = {"NOISE_KEY": KEY.hex()} | (server or {})
    settings = {f"HIDEFLOW_{name}": value for name, value in settings.items()}
    return [*env(settings), HIDEFLOW, *words, "--workspace", workspace]


def run(folder, policy, server=None, **limits):
    """Writes the policy in the folder, which gets a workspace too."""
    folder.mkdir(exist_ok=True)
    (folder / "policy.toml").write_text("\n".join(assignments(policy)))
    words = hideflow("workspace", "run", "policy.toml", "--json", server=server)
    return Command(*words, cwd=folder, figures=figures, **limits)


def figures(stdout, stderr):
    stages = Counter()
    for stage, seconds in re.findall(r"^(\w[\w ]*?) +([\d.]+) s$", stderr, re.MULTILINE):
        stages[stage] += max(float(seconds), SHOWN_SECONDS)
    result = json.loads(stdout)
    found = {key: result[key] for key in ("leakage", "distortion") if result.get(key) is not None}
    return found | {"stages": stages}


def copy(timed, source, as_text):
    import duckdb

    target = source.with_name("copy.csv")
    timed(lambda: duckdb.read_csv(str(source), all_varchar=as_text).write_csv(str(target)))
    target.unlink()


def copying(source, as_text=False):
    """`as_text` is for a file whose types DuckDB guesses wrongly."""
    return {"DuckDB copying the file": Call(copy, source, as_text)}
