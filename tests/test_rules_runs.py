"""Rule hiding as a steward uses it: the listing command, and whole runs."""

import json
from pathlib import Path

import pandas as pd
import pytest
from test_rules import CELLS, SECRET, shop, strong_rules, twins

from hideflow.cli import main

POLICY = """
name = "orders"
mechanism = "rules"
{}
[rules]
support = 60
confidence = 0.6
k = {}
item = "product"
hide = [{{ if = ["saffron"], then = ["matcha"] }}]
"""


def as_pairs(cells):
    pairs = [(order, item) for order, cell in enumerate(cells) for item in cell.split()]
    return pd.DataFrame(pairs, columns=["order", "product"])


@pytest.fixture
def run(worker, tmp_path):
    def run(settings, k=4):
        (tmp_path / "policy.toml").write_text(POLICY.format(settings, k))
        print(tmp_path, file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    return run


def test_baskets_are_released_as_lines_and_later_ones_add_to_them(run, tmp_path):
    (tmp_path / "orders.dat").write_text("\n".join(CELLS))
    blocked = run('source = "orders.dat"', k=9999)
    assert blocked["status"] == "blocked" and "largest that was reached" in blocked["reason"]
    result = run('source = "orders.dat"')
    first = Path(result["release"]).read_text().splitlines()
    assert len(first) == len(CELLS) and SECRET not in strong_rules(first)
    assert len(twins(first)) >= 4
    manifest = Path(result["manifest"]).read_text()
    assert not any(f'"{key}"' in manifest for key in ("support", "confidence", "k", "changed"))

    (tmp_path / "orders.dat").write_text("\n".join(CELLS + shop(400, seed=1)))
    rest = Path(run('source = "orders.dat"')["release"]).read_text().splitlines()
    for line in first:
        rest.remove(line)
    assert len(rest) == 400 and SECRET not in strong_rules(rest, 1)
    told = [
        *(tmp_path / ".hideflow" / "trail").rglob("*"),
        *Path(result["report"]).parent.glob("*.json"),
    ]
    assert not any(b"saffron" in file.read_bytes() for file in told if file.is_file())


def test_pairs_are_released_as_pairs(run, tmp_path):
    as_pairs(CELLS).assign(price=1).to_csv(tmp_path / "orders.csv", index=False)
    result = run('source = "orders.csv"\nid = "order"\ndrop = ["price"]')
    pairs = pd.read_csv(result["release"])
    assert list(pairs) == ["order", "product"] and pairs.order.is_monotonic_increasing
    assert len(twins(pairs.groupby("order")["product"].agg(" ".join))) >= 4


@pytest.mark.parametrize("form", ["lines", "pairs"])
def test_the_command_lists_the_strong_rules(form, tmp_path, capsys):
    (tmp_path / "lines.dat").write_text("\n".join(CELLS))
    as_pairs(CELLS).to_csv(tmp_path / "pairs.csv", index=False)
    source = ["lines.dat"] if form == "lines" else ["pairs.csv", "--pairs", "order", "product"]
    command = ["rules", str(tmp_path / source[0]), *source[1:], "--support=60", "--confidence=0.6"]
    assert main([*command, "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["rules"]
    assert {(tuple(rule["if"]), tuple(rule["then"])): rule["support"] for rule in listed} == {
        rule: counts[0] for rule, counts in strong_rules(CELLS).items()
    }
    assert main([*command, "--with", "saffron"]) == 0
    printed = capsys.readouterr().out
    assert '{ if = ["saffron"], then = ["matcha"] }' in printed and "i00" not in printed
