"""One small project for each way to make a release, with a first table and next month's.

One person in each has an id, and where it can be a cell, that nobody else has.
"""

import json
import tomllib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hideflow.census import EDUCATION, census

KEY = bytes(range(32))
PERSON, CELL = "planted-person", "planted-cell"
FIRST_ROWS, ROWS = 1000, 1600
NAMED = 'name = "people"\nsource = "people.csv"\n'
LINKED = 'id = "record"\nrelease_id = "pseudonym"\n'
INCOME = 'private = ["income"]\n'
THREE = 'public = ["age", "marital-status", "education"]\ncolumns.age.bins = [30, 45, 60]\n'
DOMAINS = f"""
columns.marital-status.domain = ["divorced", "married", "single"]
columns.education.domain = {json.dumps([*EDUCATION, CELL])}
"""


@dataclass(frozen=True)
class Scenario:
    settings: str
    table: pd.DataFrame
    files: dict[str, str] = field(default_factory=dict)

    @property
    def policy(self):
        return tomllib.loads(self.settings)

    def write(self, folder, rows=FIRST_ROWS):
        folder.mkdir(exist_ok=True)
        self.table[:rows].to_csv(folder / "people.csv", index=False)
        for name, text in ({"policy.toml": NAMED + self.settings} | self.files).items():
            (folder / name).write_text(text)


def planted(table, column=None):
    table = table.assign(record=[PERSON, *(f"r{number}" for number in range(1, len(table)))])
    if column:
        table.loc[0, column] = CELL
    return table


def people(*columns):
    return planted(census(ROWS)[["age", "marital-status", "education", *columns]], "education")


def hints(telling, columns=22):
    random = np.random.default_rng(0)
    secret, coins = random.integers(2, size=ROWS), random.integers(2, size=(ROWS, columns))
    told = (random.random(coins.shape) < 1.3 / telling**0.5) & (np.arange(columns) < telling)
    cells = np.take(["no", "yes"], np.where(told, secret[:, None], coins))
    table = pd.DataFrame(cells).add_prefix("c")
    settings = f'private = ["secret"]\npublic = {json.dumps(list(table))}\nbudget.leakage = 0.3'
    return Scenario(LINKED + settings, planted(table.assign(secret=secret), "c0"))


def measures():
    random = np.random.default_rng(0)
    secret = random.integers(2, size=ROWS)
    common = random.normal(size=(ROWS, 1)) + 3 * secret[:, None]
    table = pd.DataFrame((common + random.normal(size=(ROWS, 2))).round(3), columns=["x", "y"])
    ward = np.where(secret ^ (random.random(ROWS) < 0.3), "east", "west")
    settings = """
mechanism = "noise"
private = ["secret"]
public = ["x", "y", "ward"]
budget.leakage = 0.2
noise.reconstruction = 0.3
"""
    return Scenario(LINKED + settings, planted(table.assign(ward=ward, secret=secret), "ward"))


def orders():
    random = np.random.default_rng(0)
    names = np.array(["saffron", "matcha", *(f"i{number:02}" for number in range(14))])
    held = random.random((ROWS, len(names))) < 0.12
    held[:, 1] |= held[:, 0] & (random.random(ROWS) < 0.8)
    held[~held.any(axis=1), -1] = True
    baskets = [" ".join(sorted(names[row])) for row in held]
    settings = """
mechanism = "rules"
[rules]
support = 60
confidence = 0.6
k = 3
hide = [{ if = ["saffron"], then = ["matcha"] }]
"""
    return settings, [f"{baskets[0]} {CELL}", *baskets[1:]]


@dataclass(frozen=True)
class Baskets(Scenario):
    def write(self, folder, rows=FIRST_ROWS):
        folder.mkdir(exist_ok=True)
        (folder / "people.dat").write_text("\n".join(self.table["items"][:rows]))
        (folder / "policy.toml").write_text(NAMED.replace(".csv", ".dat") + self.settings)


_SURVEY = census(3000, seed=1)[["age", "marital-status", "education", "income"]]
_RULES, _BASKETS = orders()
SCENARIOS = {
    "mapping": Scenario(LINKED + INCOME + THREE + "budget.leakage = 0.08", people("income")),
    "no-id": Scenario(
        INCOME + THREE + 'budget.leakage = 0.08\nformat = "parquet"',
        people("income").drop(columns="record"),
    ),
    "reference": Scenario(
        LINKED + INCOME + THREE + 'budget.leakage = 0.08\nreference.source = "survey.csv"',
        people(),
        {"survey.csv": _SURVEY.to_csv(index=False)},
    ),
    "marginal": Scenario(LINKED + THREE + "budget.correlation = 0.5", people()),
    "none": Scenario(
        LINKED + THREE + 'knowledge = "none"\nbudget.correlation = 0.5' + DOMAINS, people()
    ),
    "reduced": hints(telling=3),
    "grouped": hints(telling=15),
    "funnel": Scenario(
        LINKED + INCOME + THREE + 'mechanism = "funnel"\nbudget.leakage = 0.08', people("income")
    ),
    "noise": measures(),
    "patterns": Scenario(
        LINKED
        + INCOME
        + 'public = ["sex", "education", "marital-status"]\nmechanism = "patterns"\n'
        + "patterns = { support = 0.1, growth = 3 }",
        people("sex", "income").drop(columns="age"),
    ),
    "rules": Baskets(_RULES, pd.DataFrame({"items": _BASKETS})),
}
