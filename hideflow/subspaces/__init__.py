"""Finding the groups of columns that depend on each other."""
