"""Hiding association rules, each among blindage rules that have the same counts."""
