"""What a user of pyfim or mlxtend would write. As a script: rules|patterns FILE SUPPORT LEVEL."""

import gc
import json
import math
import sys
from collections import Counter
from pathlib import Path

import fim

gc.disable()  # as hideflow's listing commands do; it halves the time to read a file
APRIORI_ITEMS = 75


def read_baskets(path):
    with Path(path).open() as lines:
        return [line.split() for line in lines]


def itemsets(algorithm, path, support, report):
    found = algorithm(read_baskets(path), supp=-support, report=report)
    return int(sum(found.values())) if report == "#" else len(found)


def strong_rules(algorithm, baskets, support, confidence):
    """pyfim has only rules with one item in the consequent."""
    settings = {"target": "r", "zmin": 2, "mode": "o", "report": "acl"}
    return algorithm(baskets, supp=-support, conf=100 * confidence, **settings)


def rules(algorithm, path, support, confidence):
    found = strong_rules(algorithm, read_baskets(path), support, confidence)
    found.sort(key=lambda rule: (-rule[3], -rule[2]))
    listed = [
        {"if": body, "then": [head], "support": count, "confidence": share, "lift": lift}
        for head, body, count, share, lift in found
    ]
    return len(listed), json.dumps({"rules": listed})


def emerging(algorithm, frame, support, growth):
    """The last column holds two classes. A pattern is a confident rule that implies one of them."""
    names = []
    for column in frame:
        codes, values = frame[column].factorize()
        frame = frame.assign(**{column: codes + len(names)})
        names += [(column, value) for value in values]
    rows, sizes = frame.to_numpy().tolist(), frame.iloc[:, -1].value_counts().to_dict()
    for (own, size), (other, rest) in zip(sizes.items(), reversed(sizes.items()), strict=True):
        for _, body, common, both in algorithm(
            rows,
            target="r",
            zmin=2,
            mode="o",
            report="ab",
            supp=-math.ceil(round(support * size, 6)),
            conf=100 * growth * size / (growth * size + rest),
            appear={None: "in", own: "out", other: "none"},
        ):
            rare = (both - common) / rest
            yield {
                "items": dict(map(names.__getitem__, body)),
                "favours": names[own][1],
                "support": common / size,
                "against": names[other][1],
                "support_against": rare,
                "growth": common / size / rare if rare else None,
            }


def read_frame(path):
    import pandas as pd

    return pd.read_csv(path, dtype="category")


def patterns(algorithm, path, support, growth):
    found = emerging(algorithm, read_frame(path), support, growth)
    listed = sorted(found, key=lambda pattern: -pattern["support"])
    return len(listed), json.dumps({"patterns": listed})


def with_the_faster(timed, work, *arguments):
    """The stopwatch keeps the best time, so this is that of pyfim's better algorithm."""
    timed(work, fim.eclat, *arguments)
    return timed(work, fim.fpgrowth, *arguments, repeat=2)


def pyfim_itemsets(timed, path, support, report):
    return {"itemsets": with_the_faster(timed, itemsets, path, support, report)}


def pyfim_listing(timed, what, path, support, level):
    return {what: with_the_faster(timed, LISTINGS[what], path, support, level)[0]}


def with_mlxtend(timed, path, support, finish):
    """The faster of FP-growth and Apriori, whose candidates fit in memory only for few items."""
    import pandas as pd
    from mlxtend.frequent_patterns import apriori, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    def work(algorithm):
        # Only the frequent items, which spares it a frame of 1.5 GB on retail.
        baskets = read_baskets(path)
        counts = Counter(item for basket in baskets for item in basket)
        baskets = [[item for item in basket if counts[item] >= support] for basket in baskets]
        encoder = TransactionEncoder().fit(baskets)
        frame = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
        found = algorithm(frame, (support - 0.5) / len(baskets), use_colnames=True)
        return frame.shape[1], finish(found)

    items, result = timed(work, fpgrowth)
    return timed(work, apriori)[1] if items <= APRIORI_ITEMS else result


def mlxtend_itemsets(timed, path, support):
    return {"itemsets": with_mlxtend(timed, path, support, len)}


def mlxtend_rules(timed, path, support, confidence):
    from mlxtend.frequent_patterns import association_rules

    def finish(found):
        figures = ["confidence", "support", "lift"]
        least = confidence - 1e-9  # or rounding loses rules that have exactly that confidence
        listed = association_rules(found, min_threshold=least, return_metrics=figures)
        listed.sort_values(figures[:2], ascending=False).to_json(orient="records")
        return len(listed)

    return {"rules": with_mlxtend(timed, path, support, finish)}


def plain_hiding(timed, path, support, confidence, given, outcome):
    """Remove the consequent from the shortest rows of the rule, and mine to see what was lost."""

    def work():
        baskets = read_baskets(path)
        before = {rule[:2] for rule in strong_rules(fim.fpgrowth, baskets, support, confidence)}
        holders = [basket for basket in baskets if given in basket]
        both = sorted((basket for basket in holders if outcome in basket), key=len)
        for basket in both[: len(both) + 1 - max(support, math.ceil(confidence * len(holders)))]:
            basket.remove(outcome)
        return before - {r[:2] for r in strong_rules(fim.fpgrowth, baskets, support, confidence)}

    timed(work)


def suppression(timed, path, support, growth):
    """Blank the column that is in the most patterns, and mine again, until none is left."""

    def work():
        frame, cells = read_frame(path), 0
        while found := list(emerging(fim.fpgrowth, frame, support, growth)):
            columns = Counter(column for pattern in found for column in pattern["items"])
            frame, cells = frame.drop(columns=columns.most_common(1)[0][0]), cells + len(frame)
        return cells

    read_frame(path)
    return {"cells generalized": timed(work)}


LISTINGS = {"rules": rules, "patterns": patterns}

if __name__ == "__main__":
    what, path, support, level = sys.argv[1:]
    print(LISTINGS[what](fim.fpgrowth, path, json.loads(support), float(level))[1])
