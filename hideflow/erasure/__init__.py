"""Removing a person from a workspace, and keeping them out."""
