"""Who an attacker learns most about. The budget bounds only the average."""

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.attacks.interface import Guess
from hideflow.attacks.results import LEAST_PEOPLE, ODDS_FACTOR, Exposed, Group, Interval
from hideflow.attacks.scoring.scores import Judge, Z
from hideflow.information import entropy
from hideflow.table.column import Column, encode_column
from hideflow.table.encoded import Encoded, Secret
from hideflow.table.tally import first_rows, number_rows

MOST_GROUPS = 6


def most_exposed(
    guess: Guess, secret: Secret, table: Encoded, analysed: list[Column] | None = None
) -> Exposed:
    """For a sample, `analysed` has its rows of the whole table's `analysed_columns`."""
    truth, rows = secret.of_label[table.labels], np.arange(table.rows)
    prior = np.bincount(truth) / table.rows
    judge = Judge(truth, prior, table.persons)
    before, after = (
        judge.tuned(secret.chances(chances))[rows, truth]
        for chances in (guess.on_original, guess.on_release)
    )
    beliefs = np.clip([prior[truth], before, after], 1e-12, 1 - 1e-12)
    gains = np.log2(beliefs[2] / beliefs[0]) / entropy(prior)
    columns = [*(analysed or analysed_columns(table)), *table.private]
    groups: list[Group] = []
    for column in columns:
        least = groups[-1].share.low if len(groups) == MOST_GROUPS else 0
        groups += _groups(column, beliefs, gains, table.persons, least)
        # By the lower limit, or the smallest groups would lead by chance.
        groups = sorted(groups, key=lambda group: -group.share.low)[:MOST_GROUPS]
    odds = beliefs / (1 - beliefs)
    return Exposed(
        secret=secret.name,
        attacker=guess.attacker,
        groups=sorted(groups, key=lambda group: -group.share.value),
        raised_before=np.mean(odds[1] >= ODDS_FACTOR * odds[0]),
        raised=np.mean(odds[2] >= ODDS_FACTOR * odds[0]),
    )


def analysed_columns(table: Encoded) -> list[Column]:
    """The released columns, with kept numbers in bins like the public ones."""
    return [*table.public, *(encode_column(c.name, c.cells, c.rule) for c in table.keep)]


def people_by_code(column: Column, persons: Ints) -> Ints:
    codes = column.codes
    if persons.max() + 1 < len(persons):
        codes = codes[first_rows(number_rows([persons, codes], len(codes)))]
    return np.bincount(codes, minlength=column.size)


def _groups(
    column: Column, beliefs: Floats, gains: Floats, persons: Ints, least: float
) -> list[Group]:
    """The column's most exposed groups, among those whose share has a lower limit over `least`."""
    codes, sizes = column.codes, np.maximum(np.bincount(column.codes), 1)
    share = np.bincount(codes, gains) / sizes
    own, by_person = codes, gains - share[codes]
    if persons.max() + 1 < len(persons):
        pairs, pair_of = np.unique(persons * column.size + codes, return_inverse=True)
        own, by_person = pairs % column.size, np.bincount(pair_of, by_person).astype(float)
    reach = Z * np.sqrt(np.bincount(own, by_person**2)) / np.maximum(sizes - 1, 1)
    people = np.bincount(own)
    large = np.flatnonzero((people >= LEAST_PEOPLE) & (share - reach > least))
    if not len(large):
        return []
    guessing, before, after = (np.bincount(codes, belief) / sizes for belief in beliefs)
    return [
        Group(
            column=column.name,
            code=code,
            people=people[code],
            guessing=guessing[code],
            before=before[code],
            after=after[code],
            share=Interval(
                value=share[code], low=share[code] - reach[code], high=share[code] + reach[code]
            ),
        )
        for code in large[np.argsort((reach - share)[large])[:MOST_GROUPS]]
    ]
