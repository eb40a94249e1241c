"""Which mechanism a policy and its regime call for."""

from importlib import import_module

from hideflow.mechanisms.interface import Mechanism
from hideflow.mechanisms.regime import Regime
from hideflow.policy.protection import Protection

# Each is the `MECHANISM` of that module, which is loaded only when it is used.
_BY_REGIME = {
    "joint": "mapping",
    "reduced": "reduced",
    "reference": "reference",
    "marginal": "marginal",
    "none": "prior_free",
}
_BY_NAME = {"funnel": "funnel", "noise": "additive", "rules": "rules", "patterns": "patterns"}


def mechanism_for(protection: Protection, regime: Regime | None) -> Mechanism:
    module = _BY_REGIME[regime.method] if regime else _BY_NAME[protection.mechanism]
    mechanism: Mechanism = import_module(f"hideflow.mechanisms.{module}").MECHANISM
    return mechanism
