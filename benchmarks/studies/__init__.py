"""Figures other than timings. Each module has `study(bench)`, which yields rows and text."""
