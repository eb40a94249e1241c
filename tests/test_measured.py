from types import SimpleNamespace

import pytest

from hideflow.attacks.results import Interval
from hideflow.guarantee import Guarantee, Leakage
from hideflow.measured import as_audited


def finding(share, high, before, known=()):
    scores = [Interval(value=share, low=0, high=high), Interval(value=before, low=0, high=1)]
    released, unprotected = (SimpleNamespace(share=score) for score in scores)
    return SimpleNamespace(
        secret="s", gated=True, known=known, released=released, unprotected=unprotected
    )


@pytest.mark.parametrize(
    ("basis", "found", "stated"),
    [
        ("measured", (0.04, 0.06, 0.5), (0.04, 0.06, 1.0)),
        ("measured", (0.01, 0.02, 0.1), (0.03, 0.05, 0.8)),
        ("computed", (0.04, 0.06, 0.5), (0.03, 0.05, 0.8)),
    ],
)
def test_a_measured_guarantee_states_the_larger_of_plan_and_audit(basis, found, stated):
    planned = Leakage(
        secret="s",
        entropy_bits=2,
        unprotected_bits=0.8,
        floor_bits=0,
        bits=0.06,
        share=0.03,
        share_with_margin=0.05,
    )
    plan = Guarantee.model_construct(basis=basis, secrets=[planned], leakage=0.03)
    audit = SimpleNamespace(findings=[finding(*found), finding(0.9, 0.9, 0.9, known=["age"])])
    guarantee = as_audited(plan, audit)
    (secret,) = guarantee.secrets
    assert (guarantee.leakage, secret.share_with_margin, secret.unprotected_bits) == stated
    assert secret.bits == 2 * stated[0]
