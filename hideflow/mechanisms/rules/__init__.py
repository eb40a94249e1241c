"""`mechanism = "rules"`: hide association rules, each among K − 1 blindage rules."""

from hideflow.mechanisms.rules.mechanism import RuleHiding

MECHANISM = RuleHiding()
