"""Frequent itemsets and their counts, for association rules and emerging patterns."""
