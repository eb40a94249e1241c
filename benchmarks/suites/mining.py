"""Mining and hiding. Both sides start from the same file, and the notes give what each found.

Itemsets end in memory with their counts: hideflow's as arrays, and pyfim's as tuples, or else
only counted. Rules and patterns end as the same JSON, but pyfim has only the rules with one item
in the consequent. Its time is that of the faster of Eclat and FP-growth. The commands include
starting Python, with compiled kernels on disk. The shop's baskets and the census are generated.

The baselines for hiding do less. One removes a rule's consequent from its shortest rows, with no
twins, and mines before and after. The other blanks whole columns until no pattern is left.
"""

import io
import json
import sys
from contextlib import redirect_stdout
from importlib.util import find_spec

import numpy as np

from benchmarks.harness import HIDEFLOW, Call, Command, Comparison

PEER = "benchmarks.peers.mining"
SIZES = 50_000, 500_000
SUPPORT, GROWTH = 0.002, 3  # of the patterns that are listed
SECRET = "3000", "3001"
# The public files, each at a support for few itemsets and one for many.
PUBLIC = {"fimi/retail.dat": (882, 10), "fimi/mushroom.dat": (2437, 1000), "enron/emails.dat": (8,)}


def write_shop(path, rows):
    """As in Agrawal and Srikant's generator, a basket is parts of a few popular bundles."""
    from hideflow.mining.transactions import Transactions
    from hideflow.sources.baskets import join_cells

    random = np.random.default_rng(0)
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

    people = census(rows, seed=5).drop(columns="record")
    people.assign(age=people.age // 5, hours=people.hours // 5).to_csv(path, index=False)
    return path


def itemsets(timed, path, support):
    from hideflow.mining.itemsets import mine
    from hideflow.sources.baskets import read_items

    def work():
        return len(mine(read_items(path).rows, support))

    return {"itemsets": timed(work, repeat=4)}


def listing(timed, *words):
    from hideflow.cli import main

    def work():
        with redirect_stdout(io.StringIO()) as printed:
            main([*map(str, words)])
        return printed

    return {words[0]: len(json.loads(timed(work, repeat=4).getvalue())[words[0]])}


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


def mined(name, size, path, support, *, few):
    against = {
        "pyfim": peer("pyfim_itemsets", path, support, "a"),
        "pyfim, only counting": peer("pyfim_itemsets", path, support, "#"),
    }
    if few:
        against["mlxtend"] = peer("mlxtend_itemsets", path, support, needs="mlxtend")
    yield Comparison(f"itemsets, {name}", size, "rows", Call(itemsets, path, support), against)


def listed(what, name, size, path, support, level, *, command):
    options = ("--confidence", level) if what == "rules" else ("--growth", level, "--class=income")
    words = what, path, *map(str, ("--json", "--support", support, *options))
    against = {"pyfim": peer("pyfim_listing", what, path, support, level)}
    yield Comparison(f"{what}, {name}", size, "rows", Call(listing, *words), against)
    if command:
        script = find_spec(PEER).origin, what, path, str(support), str(level)
        against = {"pyfim script": Command(sys.executable, *script)} if find_spec("fim") else {}
        yield Comparison(f"`hideflow {what}`", size, "rows", Command(HIDEFLOW, *words), against)


def comparisons(bench):
    for size in SIZES:
        shop = write_shop(bench.scratch / f"shop-{size}.dat", size)
        yield from mined("shop", size, shop, size // 1000, few=False)
        yield from listed("rules", "shop", size, shop, size // 1000, 0.6, command=True)
        hide = [{"if": SECRET[:1], "then": SECRET[1:]}]
        rules = {"support": size // 200, "confidence": 0.6, "k": 8, "hide": hide}
        ours = Call(hiding, shop, json.dumps({"mechanism": "rules", "rules": rules}))
        against = {"plain hiding": peer("plain_hiding", shop, size // 200, 0.6, *SECRET)}
        yield Comparison("hiding a rule, k = 8", size, "rows", ours, against, goal=None)

        people = write_census(bench.scratch / f"census-{size}.csv", size)
        yield from listed("patterns", "census", size, people, SUPPORT, GROWTH, command=True)
        settings = {"mechanism": "patterns", "private": ["income"]}
        settings["public"] = people.open().readline().strip().split(",")[:-1]
        settings["patterns"] = {"support": 0.1, "growth": GROWTH}
        against = {"blanking columns": peer("suppression", people, 0.1, GROWTH)}
        ours = Call(hiding, people, json.dumps(settings))
        yield Comparison("hiding patterns", size, "rows", ours, against, goal=None)
    for file, supports in PUBLIC.items():
        path = bench.need(file)
        size = path.read_bytes().count(b"\n")
        for support in supports:
            name = f"{path.stem} at {support:,}"
            yield from mined(name, size, path, support, few=support > supports[-1])
        support = supports[0]
        yield from listed(
            "rules", f"{path.stem} at {support:,}", size, path, support, 0.9, command=False
        )
