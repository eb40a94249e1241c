"""Timings and quality studies. See README.md in this folder."""
