"""From attackers' guesses to figures with intervals."""
