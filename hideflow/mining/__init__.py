"""Frequent itemsets, for association rules and emerging patterns."""
