"""Mining and hiding. Both sides start from the same file, and the notes give what each found.

Itemsets end in memory with their counts: hideflow's as arrays, mlxtend's as a frame, and pyfim's as
tuples, or else only counted. pyfim leaves out a lone item that every row has. Rules and patterns
end as the same JSON. pyfim has only rules with one item in the consequent, so hideflow lists those
beside it, and all rules beside mlxtend. A peer's time is that of its faster algorithm. The commands
include starting Python and loading Numba, Arrow and pandas, with compiled kernels on disk.

The shop's baskets and the census are generated. They, Adult and Diabetes were not used for tuning,
though a shop and a census of other seeds were.

The baselines for hiding do less. One removes a rule's consequent from its shortest rows, with no
twins, and mines before and after. The other blanks whole columns until no pattern is left.
"""

import io
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks.harness import HIDEFLOW, Call, Command, Comparison

PEER = "benchmarks.peers.mining"
SIZES = 50_000, 500_000
SUPPORT, GROWTH = 0.002, 3  # of the patterns that are listed
SECRET = "3000", "3001"
CLASS = "--class=income"


def write_shop(path, rows):
    """As in Agrawal and Srikant's generator, a basket is parts of a few popular bundles."""
    from hideflow.mining.transactions import Transactions
    from hideflow.sources.baskets import join_cells

    random = np.random.default_rng(11)
    bundles, weights = (3000 * random.random((1000, 6)) ** 2).astype(int), random.gamma(1, 1, 1000)
    items = bundles[random.choice(1000, (rows, 3), p=weights / weights.sum())].reshape(rows, -1)
    secret = random.random((rows, 1)) < [0.01, 0.007]
    items = np.hstack([items, np.full((rows, 2), [int(item) for item in SECRET])])
    kept = np.hstack([random.random((rows, 18)) < 0.6, secret])
    kept[:, 0] = True
    baskets = Transactions.from_pairs(kept.nonzero()[0], items[kept], rows, 3002)
    path.write_text("\n".join(join_cells(baskets, [*map(str, range(3002))]).to_pylist()))
    return path


def write_census(path, rows):
    from hideflow.census import census

    people = census(rows, seed=12).drop(columns="record")
    people.assign(age=people.age // 5, hours=people.hours // 5).to_csv(path, index=False)
    return path


def as_baskets(path, table):
    """An item is a column's number and its value's."""
    items = {
        name: f"{n}:" + pd.Series(table[name].factorize()[0]).astype(str)
        for n, name in enumerate(table)
    }
    pd.DataFrame(items).to_csv(path, sep=" ", header=False, index=False)
    return path


def itemsets(timed, path, support):
    from hideflow.mining.itemsets import mine
    from hideflow.sources.baskets import read_items

    def work():
        return len(mine(read_items(path).rows, support))

    return {"itemsets": timed(work, repeat=4)}


def listing(timed, what, *words):
    command, parser = import_module(f"hideflow.cli.{what}"), ArgumentParser()
    command.add_arguments(parser)
    options = parser.parse_args(words, Namespace(json=True))

    def work():
        with redirect_stdout(io.StringIO()) as printed:
            command.main(options)
        return printed

    return {what: len(json.loads(timed(work, repeat=4).getvalue())[what])}


def hiding(timed, path, settings):
    """From the file to the released cells, without the audit."""
    from hideflow.mechanisms.registry import mechanism_for
    from hideflow.policy.parsing import parse
    from hideflow.policy.protection import Protection
    from hideflow.sources.baskets import read_lines
    from hideflow.sources.table import read_table
    from hideflow.table.job import Job

    protection = parse(Protection, json.loads(settings))

    def work():
        cells = read_lines(path) if protection.has_baskets else read_table(path)
        job, mechanism = Job.first(cells, protection, bytes(32)), mechanism_for(protection, None)
        plan = mechanism.solve(job, {}, protection.budget.for_new_records)
        mechanism.draw(job, plan.arrays)
        return {claim.name: claim.value for claim in plan.guarantee.claims}

    claims = timed(work, repeat=2)
    return {} if protection.has_baskets else {"cells generalized": int(claims["cells_generalized"])}


def peer(function, *arguments, needs="fim"):
    return Call(f"{PEER}:{function}", *arguments, needs=needs)


def mined(name, size, path, support, *, mlxtend):
    against = {
        "pyfim": peer("pyfim_itemsets", path, support, "a"),
        "pyfim, only counting": peer("pyfim_itemsets", path, support, "#"),
    }
    if mlxtend:
        against["mlxtend"] = peer("mlxtend_itemsets", path, support, needs="mlxtend")
    yield Comparison(f"itemsets, {name}", size, "rows", Call(itemsets, path, support), against)


def listed(what, name, size, path, support, level, *, command=False):
    options = f"--confidence={level} --single" if what == "rules" else f"--growth={level} {CLASS}"
    words = what, str(path), f"--support={support}", *options.split()
    against = {"pyfim": peer("pyfim_listing", what, path, support, level)}
    yield Comparison(f"{what}, {name}", size, "rows", Call(listing, *words), against)
    if command:
        script = find_spec(PEER).origin, what, path, str(support), str(level)
        against = {"pyfim script": Command(sys.executable, *script)} if find_spec("fim") else {}
        ours = Command(HIDEFLOW, *words, "--json")
        yield Comparison(f"`hideflow {what}`", size, "rows", ours, against)


def generated(bench, size):
    shop = write_shop(bench.scratch / f"shop-{size}.dat", size)
    yield from mined("shop", size, shop, size // 1000, mlxtend=size == SIZES[0])
    yield from listed("rules", "shop", size, shop, size // 1000, 0.6, command=True)
    hide = [{"if": SECRET[:1], "then": SECRET[1:]}]
    rules = {"support": size // 200, "confidence": 0.6, "k": 8, "hide": hide}
    ours = Call(hiding, shop, json.dumps({"mechanism": "rules", "rules": rules}))
    against = {"plain hiding": peer("plain_hiding", shop, size // 200, 0.6, *SECRET)}
    yield Comparison("hiding a rule, k = 8", size, "rows", ours, against, goal=None)

    people = write_census(bench.scratch / f"census-{size}.csv", size)
    yield from listed("patterns", "census", size, people, SUPPORT, GROWTH, command=True)
    settings = {"mechanism": "patterns", "private": ["income"]}
    settings["public"] = [*pd.read_csv(people, nrows=0).columns.drop("income")]
    settings["patterns"] = {"support": 0.1, "growth": GROWTH}
    against = {"blanking columns": peer("suppression", people, 0.1, GROWTH)}
    ours = Call(hiding, people, json.dumps(settings))
    yield Comparison("hiding patterns", size, "rows", ours, against, goal=None)


def public(name, path, support, lower=None):
    """`lower` is a support that gives too many itemsets to wait for mlxtend."""
    size, label = path.read_bytes().count(b"\n"), f"{name} at {support:,}"
    yield from mined(label, size, path, support, mlxtend=True)
    if lower:
        yield from mined(f"{name} at {lower:,}", size, path, lower, mlxtend=False)
    yield from listed("rules", label, size, path, support, 0.9)
    if lower:
        ours = Call(listing, "rules", str(path), f"--support={support}", "--confidence=0.9")
        against = {"mlxtend": peer("mlxtend_rules", path, support, 0.9, needs="mlxtend")}
        yield Comparison(f"all rules, {label}", size, "rows", ours, against)


def comparisons(bench):
    for size in SIZES:
        yield from generated(bench, size)
    yield from public("retail", bench.need("fimi/retail.dat"), 882, 10)
    yield from public("mushroom", bench.need("fimi/mushroom.dat"), 2437, 1000)
    yield from public("Enron", bench.need("enron/emails.dat"), 8)

    adult = pd.read_csv(bench.need("adult/adult.csv"), sep=";")
    yield from public("Adult", as_baskets(bench.scratch / "adult.dat", adult), 100, 5)
    table = bench.scratch / "adult.csv"
    adult.rename(columns={"salary-class": "income"}).to_csv(table, index=False)
    yield from listed("patterns", "Adult", len(adult), table, SUPPORT, GROWTH)
    stays = pd.read_csv(bench.need("diabetes/diabetic_data.csv"), dtype=str, na_filter=False)
    stays = as_baskets(bench.scratch / "diabetes.dat", stays.loc[:, "race":"number_diagnoses"])
    yield from public("Diabetes", stays, 15_000, 500)
