"""Emerging patterns: finding them, and hiding them by generalization."""
