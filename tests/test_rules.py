"""Rule hiding, judged by counting subsets with plain Python."""

import json
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from transactions import as_transactions

from hideflow import BlockedError, InputError, protect
from hideflow.attacks.probes.isolation import isolation_attack
from hideflow.mechanisms.rules import MECHANISM
from hideflow.mining.association import Thresholds, mine_rules
from hideflow.mining.itemsets import ExplosionError
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.policy.rules import Rules
from hideflow.rules.moves import distance
from hideflow.rules.twins import disjoint
from hideflow.sources.baskets import read_lines
from hideflow.table.job import Job
from hideflow.table.past import Past

KEY = bytes(range(32))
S, C = 60, Fraction(3, 5)
SECRET = (("saffron",), ("matcha",))


def shop(rows, seed=0):
    random = np.random.default_rng(seed)
    names = np.array(["saffron", "matcha", *(f"i{number:02}" for number in range(22))])
    held = random.random((rows, 24)) < np.linspace(0.09, 0.16, 24)
    for cause in (0, 2, 4, 6):
        held[:, cause + 1] |= held[:, cause] & (random.random(rows) < 0.8)
    held[~held.any(axis=1), -1] = True
    return [" ".join(sorted(names[row])) for row in held]


def counted(cells):
    baskets = [sorted(cell.split()) for cell in cells]
    return Counter(s for b in baskets for size in range(1, 5) for s in combinations(b, size))


def strong_rules(cells, support=S, confidence=C):
    counts = counted(cells)
    return {
        (given, outcome): (count, counts[given], counts[outcome])
        for whole, count in counts.items()
        if count >= support
        for size in range(1, len(whole))
        for given in combinations(whole, size)
        for outcome in [tuple(item for item in whole if item not in given)]
        if Fraction(count, counts[given]) >= confidence
    }


def zone(cells):
    strong = strong_rules(cells)
    near = strong_rules(cells, S - 1, C - Fraction(1, S))
    return {rule: counts for rule, counts in near.items() if rule not in strong}


def twins(cells, rule=SECRET):
    found = zone(cells)
    return {other for other, counts in found.items() if counts == found[rule]}


def section(k, rules=(SECRET,), **changes):
    hide = [{"if": list(given), "then": list(outcome)} for given, outcome in rules]
    return {"support": S, "confidence": float(C), "k": k, "hide": hide} | changes


def job_of(cells, k, rules=(SECRET,), key=KEY):
    protection = parse(Protection, {"mechanism": "rules", "rules": section(k, rules)})
    return Job.first(pa.table({"items": cells}), protection, key)


def following(cells, released, memo, k, rules=(SECRET,)):
    """The job for `cells`, whose first rows were released as `released`."""
    new = np.arange(len(cells)) >= len(released)
    carried = pa.table({"items": released + [None] * new.sum()})
    past = Past(new, new, 1 + new, generation=1, carried=carried, memo=memo)
    return replace(job_of(cells, k, rules), past=past)


def release(job):
    plan = MECHANISM.solve(job, {}, job.protection.budget.for_new_records)
    drawn = MECHANISM.draw(job, plan.arrays)
    audit = MECHANISM.audit(job, drawn.cells, plan.arrays)
    assert [check.reason for check in audit.checks if check.verdict != "pass"] == []
    told = audit.model_dump_json() + plan.guarantee.model_dump_json() + json.dumps(drawn.memo)
    assert "saffron" not in told and "matcha" not in told
    return drawn.cells["items"].to_pylist(), drawn.memo, audit


def failures(job, cells, memo):
    plan = {"memo": np.frombuffer(json.dumps(memo).encode(), np.uint8)}
    audit = MECHANISM.audit(job, pa.table({"items": cells}), plan)
    return {check.name for check in audit.checks if check.verdict != "pass"}


CELLS = shop(900)


@pytest.mark.parametrize("confidence", ["0.2", "0.5", "1"])
@pytest.mark.parametrize("single", [False, True])
def test_rules_equal_brute_force(confidence, single):
    held = np.random.default_rng(1).random((120, 4)) < [0.9, 0.7, 0.5, 1]
    rows = as_transactions(map(np.flatnonzero, held))
    found = mine_rules(rows, Thresholds(9, Fraction(confidence)), single=single)
    spelt = [tuple(tuple(map(str, side)) for side in found.rule(i)) for i in range(len(found))]
    cells = [" ".join(map(str, np.flatnonzero(row))) for row in held]
    expected = strong_rules(cells, 9, Fraction(confidence))
    assert sorted(zip(spelt, map(tuple, found.counts), strict=True)) == sorted(
        item for item in expected.items() if len(item[0][1]) == 1 or not single
    )


@pytest.mark.parametrize(
    ("confidence", "joint", "given", "strong"),
    [
        ("0.07", 7, 100, True),  # 0.07 * 100 is over 7 in floating point
        ("0.6666666666666666", 2, 3, True),
        ("0.6666666666666667", 2, 3, False),
        ("0.6666666666666667", 2 * 10**8 + 1, 3 * 10**8, True),
    ],
)
def test_confidence_is_compared_exactly(confidence, joint, given, strong):
    assert Thresholds(1, Fraction(confidence)).strong(np.int64(joint), np.int64(given)) == strong


def test_too_many_rules_are_refused_with_a_support_that_works():
    rows = as_transactions([range(15)] * 5 + [range(2)] * 9)
    with pytest.raises(ExplosionError, match="raise it to 6 or more"):
        mine_rules(rows, Thresholds(4, C))


def test_the_distance_between_counts_is_the_shortest_path():
    steps = [(1, 0, 1), (1, 1, 0), (0, 1, 0), (0, 0, 1)]
    steps += [tuple(-np.array(step)) for step in steps]
    reached = {(0, 0, 0): 0}
    for length in range(1, 5):
        for place in [tuple(np.add(here, step)) for here in reached for step in steps]:
            reached.setdefault(place, length)
    assert distance(np.array([*reached]), np.zeros(3, int)).tolist() == [*reached.values()]


def test_the_integer_program_prefers_more_rules_and_then_cheaper_ones():
    sets = np.array([[1, 2], [0, 1], [2, 3], [2, 4]])
    assert disjoint(sets, np.array([1.0, 50, 40, 30]), 3).tolist() == [1, 3]
    assert disjoint(sets, np.array([1.0, 50, 40, 30]), 1).tolist() == [0]


def test_plain_hiding_is_small_and_is_isolated():
    cells, _, _ = release(job_of(CELLS, 1))
    joint, given, _ = strong_rules(CELLS)[SECRET]
    assert set(strong_rules(cells)) == set(strong_rules(CELLS)) - {SECRET}
    fewest = min(joint - S + 1, int(joint - C * given) + 1)
    assert sum(a.split() != b.split() for a, b in zip(CELLS, cells, strict=True)) == fewest
    assert twins(cells) == {SECRET}
    assert failures(job_of(CELLS, 2), cells, {}) == {"isolation"}
    assert failures(job_of(CELLS, 1), CELLS, {}) == {"rules hidden"}


@pytest.mark.parametrize("k", [2, 8])
def test_a_cloaked_rule_has_twins_and_the_audit_counts_the_side_effects(k):
    cells, _, audit = release(job_of(CELLS, k))
    before, after = set(strong_rules(CELLS)) - {SECRET}, set(strong_rules(cells))
    assert SECRET not in after and all(cells)
    assert len({frozenset(given + outcome) for given, outcome in twins(cells)}) >= k
    assert (
        audit.exhibits[0]
        .text[0]
        .endswith(
            f"{len(before - after)} are lost. Ghost rules, which the original lacks: "
            f"{len(after - before)}."
        )
    )
    pairs = [(set(a.split()), set(b.split())) for a, b in zip(CELLS, cells, strict=True)]
    changed = sum(max(len(a - b), len(b - a)) for a, b in pairs)
    assert audit.cost.distortion == pytest.approx(changed / sum(len(a) for a, _ in pairs))


def test_each_of_several_rules_has_twins_of_its_own():
    rules = [SECRET, (("i00",), ("i01",)), (("i02",), ("i03",)), (("i00", "i21"), ("i01",))]
    cells, _, _ = release(job_of(CELLS, 3, rules))
    assert not set(rules) & set(strong_rules(cells))
    for rule in rules[:3]:
        assert len(twins(cells, rule)) >= 3 * len(twins(cells, rule) & set(rules))


def test_the_key_decides_and_the_order_of_the_source_does_not():
    cells = release(job_of(CELLS, 4))[0]
    assert sorted(release(job_of(CELLS[::-1], 4))[0]) == sorted(cells)
    assert sorted(release(job_of(CELLS, 4, key=bytes(32)))[0]) != sorted(cells)


def test_an_unreachable_k_names_one_that_is_reached():
    with pytest.raises(BlockedError, match="cannot be reached") as caught:
        release(job_of(CELLS, 10_000))
    k = int(str(caught.value).split("is k = ")[1].split(".")[0])
    assert len(twins(release(job_of(CELLS, k))[0])) >= k > 8


def test_a_later_release_keeps_the_same_twins_and_the_new_rows_show_nothing():
    first, memo, _ = release(job_of(CELLS, 4))
    job = following(CELLS + shop(500, seed=1), first, memo, 4)
    second, later_memo, _ = release(job)
    assert second[:900] == first and later_memo == memo
    assert SECRET not in strong_rules(second) | strong_rules(second[900:], 1)
    new = counted(second[900:])
    seen = {(new[tuple(sorted(x + y))], new[x], new[y]) for x, y in twins(first)}
    assert len(seen) == 1
    assert failures(job, first + shop(500, seed=1), memo) >= {"new rows", "blindage"}


def test_removing_rows_alone_does_not_block():
    first, memo, _ = release(job_of(CELLS, 4))
    kept = [row for row, cell in enumerate(first) if "saffron" not in cell or "matcha" in cell]
    kept = sorted({*range(100, 900), *(set(range(900)) - set(kept))})
    remaining = [first[row] for row in kept]
    assert release(following([CELLS[row] for row in kept], remaining, memo, 4))[0] == remaining


def test_what_earlier_releases_gave_away_blocks():
    with pytest.raises(BlockedError, match="recipients have it already"):
        release(following(CELLS + shop(50, seed=1), CELLS, {}, 4))
    with pytest.raises(BlockedError, match="Only k = 1"):
        release(following(CELLS, CELLS[:400], {}, 4))
    assert SECRET not in strong_rules(release(following(CELLS, CELLS[:400], {}, 1))[0])
    first, memo, _ = release(job_of(CELLS, 2))
    with pytest.raises(BlockedError, match="reached is k = 2"):
        release(following(CELLS + shop(500, seed=1), first, memo, 6))


def test_a_rule_that_is_strong_in_the_new_rows_alone_is_hidden_there():
    old = ["i00 saffron"] * 300
    cells, _, _ = release(following(old + CELLS, old, {}, 1))
    assert SECRET not in strong_rules(old + CELLS) and SECRET not in strong_rules(cells[300:])


def survey_table(rows=900):
    random = np.random.default_rng(2)
    frame = pd.DataFrame({name: random.integers(0, 8, rows) for name in "abcde"})
    frame["b"] = frame.b.where(random.random(rows) < 0.3, frame.a)
    frame["c"] = frame.c.astype("Int64").mask(random.random(rows) < 0.1)
    return frame


def as_cells(frame):
    rows = frame.to_dict("records")
    return [" ".join(f"{k}={v}" for k, v in row.items() if v is not None) for row in rows]


def test_a_table_is_changed_within_its_columns():
    frame, rule = survey_table(), (("a=1",), ("b=1",))
    rules = section(4) | {"hide": [{"if": {"a": 1}, "then": ["b=1"]}]}
    result = protect(frame, mechanism="rules", keep=["b"], rules=rules, key=KEY)
    data, source = result.data, frame.iloc[result.source_rows].reset_index(drop=True)
    assert rule in strong_rules(as_cells(frame)) and len(twins(as_cells(data), rule)) >= 4
    assert data.b.equals(source.b) and data.c.isna().equals(source.c.isna())
    assert all(set(data[name].dropna()) <= set(range(8)) for name in data)
    with pytest.raises(BlockedError, match="Rule 1 cannot be hidden"):
        protect(frame, mechanism="rules", keep=["a", "b"], rules=rules)


def test_fixed_width_baskets_keep_one_item_of_each_attribute():
    cells = as_cells(survey_table().drop(columns="c"))
    job = job_of(cells, 4, [(("a=1",), ("b=1",))])
    hidden, memo, _ = release(job)
    assert {"".join(item[0] for item in cell.split()) for cell in hidden} == {"abde"}
    assert "row lengths" in failures(job, ["a=0 b=0", *hidden[1:]], memo)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"support": 0.01}, "count of rows"),
        ({"confidence": 60}, "less than or equal to 1"),
        ({"hide": []}, "at least one rule"),
        ({"hide": [{"if": ["saffron"], "than": ["x"]}]}, "rule 1 with just if and then"),
        ({"hide": [{"if": ["saffron"], "then": ["saffron"]}]}, "rule 1 has an item on both"),
        ({"hide": [{"if": "saffron", "then": ["x"]}]}, "the if of rule 1 must list"),
        ({"hide": [{"if": ["saffron"], "then": ["matcha"]}] * 2}, "rule 2 repeats rule 1"),
        ({"hide": [{"if": ["saffron"], "then": ["macha"]}]}, "one of the items of rule 1"),
    ],
)
def test_mistakes_are_named_without_quoting_an_item(changes, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        protect(pd.DataFrame({"items": CELLS}), mechanism="rules", rules=section(1, **changes))
    assert "saffron" not in str(caught.value)


def test_the_attack_on_another_tools_release_ranks_the_zone():
    """Both rules are in the zone, but only the hidden one is a single row short."""
    original = ["saffron matcha"] * 70 + ["x y"] * 590 + ["x"] * 410
    released = ["saffron matcha"] * 59 + original[70:]

    def verdicts(k, rules=(SECRET,)):
        tables = pa.table({"items": original}), pa.table({"items": released})
        checks, exhibits = isolation_attack(*tables, Rules(**section(k, rules)), baskets=True)
        return {check.name: check.verdict for check in checks}, exhibits[1].rows

    found, rankings = verdicts(2)
    assert found == {"rules hidden": "pass", "isolation": "fail"}
    assert rankings[:2] == [
        ["None", "2", "50.0%", "50.0%"],
        ["Fewest rows short of strong", "1", "100.0%", "100.0%"],
    ]
    assert verdicts(2, [(("y",), ("x",))])[0]["rules hidden"] == "fail"
    assert verdicts(2, [(("y",), ("typo",))])[0]["rule items"] == "inconclusive"


def test_enrons_zone_is_full_by_nature(shared_data):
    emails = read_lines(shared_data / "enron" / "emails.dat")
    rules = Rules(support=20, confidence=0.7, hide=[{"if": [1], "then": [4]}])
    exhibits = isolation_attack(emails, emails, rules, baskets=True)[1]
    assert exhibits[1].text[0].startswith("The cloak zone holds 2,990 rules")


def test_a_superset_that_falls_with_the_rule_does_not_point_to_it():
    cells = [f"{cell} ubiquitous" if "saffron" in cell else cell for cell in CELLS]
    hidden, _, _ = release(job_of(cells, 4))
    assert [x + y for x, y in zone(hidden) if {"saffron", "matcha"} < {*x, *y}] == []
    assert len(twins(hidden)) >= 4


def test_supersets_that_point_to_a_rule_fail_the_audit_although_it_has_twins():
    job = job_of(CELLS, 4)
    hidden, memo, _ = release(job)
    pointed = [f"{cell} pointer" if "saffron" in cell else cell for cell in hidden]
    assert len(twins(pointed)) >= 4
    assert failures(job, pointed, memo) == {"isolation"}


def test_a_superset_in_released_rows_blocks_until_new_rows_can_move_it():
    first, memo, _ = release(job_of(CELLS, 4))
    first, new = [f"{cell} pointer" if "saffron" in cell else cell for cell in first], shop(100, 1)
    with pytest.raises(BlockedError, match="reached is k = 2"):
        release(following([*CELLS, "i20"], first, memo, 4))
    release(following([*CELLS, "i20"], first, memo, 2))
    second = release(following(CELLS + new, first, memo, 4))[0]
    assert len(twins(second)) >= 4
    assert [x + y for x, y in zone(second) if {"saffron", "matcha"} < {*x, *y}] == []


def test_the_attack_on_a_table_knows_unreleased_columns_from_misspelt_ones():
    table = pa.Table.from_pandas(survey_table())

    def verdicts(released, rule):
        checks, _ = isolation_attack(table, released, Rules(**section(2, [rule])))
        return {check.verdict for check in checks}

    assert "fail" in verdicts(table, (("a=1",), ("b=1",)))
    assert verdicts(table.drop_columns("b"), (("a=1",), ("b=1",))) == {"pass"}
    assert "inconclusive" in verdicts(table, (("A=1",), ("B=1",)))


def test_a_file_that_is_split_at_the_wrong_places_does_not_pass():
    frame = pd.DataFrame({"items": [c.replace(" ", ", ") for c in CELLS] + ["saffron", "matcha"]})
    with pytest.raises(BlockedError, match="tidies the items finds rule 1"):
        protect(frame, mechanism="rules", rules=section(4), key=KEY)


@pytest.mark.parametrize("spelling", ["{}.0", " {}", "'{}'"])
def test_another_tool_cannot_hide_a_rule_by_respelling_its_items(spelling):
    frame = survey_table()[["a", "b"]]
    tables = map(pa.Table.from_pandas, (frame, frame.map(spelling.format)))
    checks, _ = isolation_attack(*tables, Rules(**section(2, [(("a=1",), ("b=1",))])))
    assert [check.name for check in checks if check.verdict != "pass"] == ["item spellings"]


def test_the_report_says_when_a_rule_was_never_strong():
    audit = release(job_of(CELLS, 2, [SECRET, (("i20",), ("i21",))]))[2]
    assert [row[1] for row in audit.exhibits[0].rows] == [
        "Hidden, in the cloak zone",
        "Weak in the original, below the cloak zone",
    ]


def test_a_small_k_gives_no_less_cover_than_plain_hiding():
    """Five rules are one row short by nature, so no ranking finds a sixth among them."""
    cells = ["saffron matcha"] * 70 + ["saffron"] * 5 + ["matcha"] * 50
    for n, alone in enumerate([0, 2, 4, 35, 40]):
        cells += [f"x{n} y{n}"] * (S - 1) + [f"x{n}", f"y{n}"] * alone
    cells += [item for n in range(4) for item in (f"u{n} v{n}", f"u{n}", f"v{n}")] * 45
    rankings = release(job_of(cells, 1))[2].exhibits[1].rows
    assert {row[2] for row in rankings} == {"0.0%", "16.7%"}
    assert len({frozenset(x + y) for x, y in twins(release(job_of(cells, 2))[0])}) == 6
