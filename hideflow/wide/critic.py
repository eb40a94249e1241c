"""Choosing among a few draws of each row, against what the groups give away only together.

Each group is balanced by itself, yet a network can tell from their combination how a row was
pushed. The critic is such a network: its m(y) estimates E[t | y], for the lean t. To first order,
releasing y for a row adds 2 t·m(y) − ‖m(y)‖² to the leak E‖E[t | y]‖². So one of a few draws is
picked with a weight of exp(−sharpness · that − thrift · its changed cells). Other networks, trained
afresh, judge the result.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Arrays, Floats, Ints
from hideflow.compiled import one_blas_thread, workers
from hideflow.estimate.pairs import Singles
from hideflow.table.encoded import Encoded
from hideflow.wide.additive import Features, places_of
from hideflow.wide.grouped import draw_groups, true_codes
from hideflow.wide.network import Layers, Network, rates
from hideflow.wide.student import Uniforms

CANDIDATES = 4
SHARPNESS = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0)  # over the spread of a row's harms


def train_critic(
    table: Encoded,
    plan: Arrays,
    seen: Ints,
    features: Features,
    model: Floats,
    leans: Floats,
    thrift: float = 0.0,
) -> Arrays:
    """What to add to the plan. `features`, and the additive `model`, are of the `seen` columns."""
    random, everyone = np.random.default_rng(4), np.arange(table.rows)
    leans = leans / (leans.std(axis=0).max() or 1)
    network = Network(features, model, leans.astype(np.float32))

    def drawn() -> Ints:
        return draw_groups(table, plan, seen, lambda _: random.random(table.rows))

    with one_blas_thread():
        for rate in rates(table.rows):
            network.learn(features.places(drawn()), everyone, rate)
        draws = [drawn() for _ in range(CANDIDATES)]
        guesses = np.array([network.guess(features.places(codes)) for codes in draws])
    costs = thrift * _changes(draws, true_codes(table, seen))
    harms, agreement = _harms(leans, guesses), (leans * guesses).sum(axis=-1)
    options = np.array(SHARPNESS) / (np.sqrt(harms.var(axis=0, ddof=1).mean()) or 1)
    # A critic that is reliably wrong would be as useful to an attacker as one that is right.
    left = [abs(np.vdot(softmax(-each * harms - costs, axis=0), agreement)) for each in options]
    parts = {"seen": seen, "offsets": features.offsets, "leans": leans.astype(np.float32)}
    parts |= {"sharpness": options[np.argmin(left)], "thrift": thrift, **network.layers._asdict()}
    return {f"critic {name}": np.asarray(part) for name, part in parts.items()}


def draw_chosen(table: Encoded, plan: Arrays, columns: Ints, uniforms: Uniforms) -> Ints:
    """The codes of these released columns, which are sorted and include all the mapped ones."""
    if "critic seen" not in plan:
        return draw_groups(table, plan, columns, uniforms)
    seen, layers = plan["critic seen"], Layers(*(plan[f"critic {n}"] for n in Layers._fields))

    def harm(codes: Ints) -> Floats:
        return _harms(
            plan["critic leans"], layers.outputs(places_of(codes, plan["critic offsets"]))
        )

    def own(number: int, purpose: str) -> Floats:
        return uniforms(f"{purpose} of draw {number}")

    candidates = []
    with one_blas_thread(), ThreadPoolExecutor(workers()) as pool:
        for number in range(CANDIDATES):
            codes = draw_groups(table, plan, seen, partial(own, number))
            candidates.append((codes, pool.submit(harm, codes)))
    harms = np.array([judged.result() for _, judged in candidates], float)
    costs = plan["critic thrift"] * _changes(
        [codes for codes, _ in candidates], true_codes(table, seen)
    )
    below = softmax(-plan["critic sharpness"] * harms - costs, axis=0).cumsum(axis=0)
    picked = (below[:-1] < uniforms("choice")).sum(axis=0)
    chosen = true_codes(table, columns)
    _, to, source = np.intersect1d(columns, seen, return_indices=True)
    for number, (codes, _) in enumerate(candidates):
        rows = np.flatnonzero(picked == number)
        chosen[np.ix_(rows, to)] = codes[np.ix_(rows, source)]
    return chosen


def _changes(draws: list[Ints], true: Ints) -> Floats:
    return np.array([(codes != true).sum(axis=1) for codes in draws], float)


def _harms(leans: Floats, guesses: Singles) -> Floats:
    return np.asarray((guesses * (2 * leans - guesses)).sum(axis=-1))
