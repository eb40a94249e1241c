import pytest

from hideflow.errors import InputError
from hideflow.policy.file import Policy, load_policy
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.policy.roles import check_roles

ROLES = {"private": ["pay"], "public": ["age", "job"], "budget": {"leakage": 0.05}}
POLICY = {"name": "staff", "source": "staff.csv", **ROLES}


def test_paths_are_relative_to_a_policy_saved_on_windows(tmp_path):
    lines = [
        'name = "staff"',
        'source = "data/staff.csv"',
        'private = ["pay"]',
        'public = ["job"]',
        "budget.leakage = 0.05",
        'read.missing = ["?", -999]',
        'columns.job.hierarchy = "jobs.csv"',
    ]
    (tmp_path / "p.toml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    policy = load_policy(tmp_path / "p.toml")
    assert policy.source == tmp_path / "data" / "staff.csv"
    assert policy.rule("job").hierarchy == tmp_path / "jobs.csv"
    assert policy.read.missing == ["?", "-999"]


def test_an_absent_or_malformed_policy(tmp_path):
    with pytest.raises(InputError, match="no readable file"):
        load_policy(tmp_path / "p.toml")
    (tmp_path / "p.toml").write_text('name = "a"\nsource = a.csv\n')
    with pytest.raises(InputError, match="line 2"):
        load_policy(tmp_path / "p.toml")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"privat": []}, "privat: unknown key.*'private'"),
        ({"budget": {"leakge": 0.1}}, "budget.leakge: unknown key.*'leakage'"),
        ({"columns": {"age": {"checks": {"uniqe": True}}}}, "columns.age.checks.uniqe.*'unique'"),
        ({"read": {"zzz": 1}}, "delimiter, encoding, missing"),
        ({"budget": {"leakage": 5}}, "budget.leakage: should be less than or equal to 1"),
        ({"budget": 0.05}, r"written \[budget\]"),
        ({"budget": {}}, "budget: set leakage"),
        ({"columns": {"age": {"bins": "ten"}}}, "columns.age.bins: .*integer.*, or .*list"),
        ({"keep": ["age"]}, "policy: column 'age' has more than one role"),
        ({"name": "../up"}, "name: it names a folder"),
        ({"read": {"encoding": "ansii"}}, "known encoding"),
        ({"read": {"delimiter": "tab"}}, "one character"),
    ],
)
def test_a_mistake_names_its_key_and_fix(change, message):
    with pytest.raises(InputError, match=message):
        parse(Policy, POLICY | change)


def test_a_required_key():
    with pytest.raises(InputError, match="source: this key is required"):
        parse(Policy, {"name": "a", **ROLES})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["pay", "Age", "job"], "'age'.*Did you mean 'Age'"),
        (["pay", "age", "job", "zip"], "no role: 'zip'"),
        (["pay", "age", "job", "age"], "Columns 2 and 4 have the same name"),
        (["", "pay", "age", "job"], "Column 1 has no name"),
    ],
)
def test_roles_and_columns_must_agree(columns, message):
    with pytest.raises(InputError, match=message):
        check_roles(parse(Protection, ROLES), columns)


def test_baskets_refuse_a_limit_that_their_audit_does_not_check():
    rules = {"support": 2, "confidence": 0.5, "hide": [{"if": ["a"], "then": ["b"]}]}
    with pytest.raises(InputError, match="not on baskets"):
        parse(Protection, {"mechanism": "rules", "rules": rules, "isolation": {"group": 5}})
