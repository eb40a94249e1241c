"""Deciding on drafts, publishing, and delivering. Nothing here needs Prefect or the solver."""
