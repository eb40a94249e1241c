"""The signed, hash-chained record of everything done in a workspace."""
