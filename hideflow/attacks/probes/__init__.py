"""Attacks on the file that need no secret: finding a person's row, numbers or hidden rules."""
