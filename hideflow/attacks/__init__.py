"""The audit of a released file.

A mechanism reads its file into a `Sight`, with one of the readers in `evidence/`, and hands that to
`audit.attack`. There are two kinds of attack, both defined in `interface.py` and listed in
`registry.py`: attackers, who guess the secrets (`inference/`), and probes of the file itself
(`probes/`). `scoring/` judges the guesses, and `results.py` is what an audit returns and stores.
"""
