"""Timings. Each module has `comparisons(bench)`, which yields `Comparison`s."""
