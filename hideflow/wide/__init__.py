"""Wide tables: which columns bear on a secret, and how to change those alone."""
