"""Auditing a release that another tool made."""
