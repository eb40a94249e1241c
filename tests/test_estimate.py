"""The steward's estimate of P(S|X), against tables whose true one is known."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

from hideflow.estimate.conditional import estimate
from hideflow.information import mutual_information
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.encoded import encode


def test_a_secret_that_nothing_predicts_does_not_water_down_another():
    random = np.random.default_rng(0)
    codes = random.integers(0, 10, (3000, 6))
    risks = expit(random.normal(0, 0.9, (6, 10))[np.arange(6), codes].sum(axis=1))
    columns = {f"x{j}": np.take(list("abcdefghij"), own) for j, own in enumerate(codes.T)}
    cells = pa.table(columns | {"told": random.random(3000) < risks})
    cells = cells.append_column("untold", pa.array(random.integers(0, 8, 3000)))

    def computed(private):
        settings = {"public": list(columns), "private": private, "budget": {"leakage": 0.1}}
        table = encode(cells, parse(Protection, settings))
        return mutual_information(
            table.p_x[:, None] * table.secrets[0].chances(estimate(table).chances)
        )

    truth = mutual_information(np.column_stack([risks, 1 - risks]) / 3000)
    assert computed(["told", "untold"]) == pytest.approx(truth, rel=0.15)
