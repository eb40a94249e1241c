"""One file for each attacker who guesses the secrets. Its docstring says what they know."""
