"""The audit: every attacker tries the file that ships, and the strongest one decides."""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hideflow.arrays import Flags, Floats, SparseMatrix
from hideflow.attacks import acquaintance, insider, labelled, population
from hideflow.attacks.evidence import Attack, Evidence, Guess
from hideflow.attacks.inspection import Cost, drawn_symbols, measure_cost, read_codes
from hideflow.attacks.scores import Judge, Score
from hideflow.compiled import one_blas_thread
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.progress import progress
from hideflow.table.encoded import Encoded, Secret
from hideflow.table.past import Past

ATTACKS: list[Attack] = [labelled.attack, population.attack, acquaintance.attack, insider.attack]
RARE_ROWS = 20
Scope = Literal["all", "new"]


class Finding(BaseModel):
    """One attacker against one secret."""

    attacker: str
    secret: str
    rows: Scope
    known: list[str]
    gated: bool
    released: Score
    unprotected: Score
    from_known: Score | None


class Prior(BaseModel):
    secret: str
    accuracy: float  # of always guessing the commonest value
    binned: bool  # so the guarantee is about its bins alone
    values: int
    rare_values: int  # those with too few rows for any attacker's success to be measured
    rare_rows: int


class Audit(BaseModel):
    basis: Literal["measured"] = "measured"
    priors: list[Prior]
    findings: list[Finding]
    cost: Cost

    def strangers(self, secret: str) -> list[Finding]:
        """The attackers who know nothing else about the person."""
        return [
            found
            for found in self.findings
            if (found.secret, found.rows, found.known) == (secret, "all", [])
        ]


def audit(
    table: Encoded,
    shipped: pa.Table,
    mapping: SparseMatrix,
    protection: Protection,
    noise: Noise,
    past: Past,
) -> Audit:
    shown = read_codes(table, shipped, protection, noise, past)
    outputs = drawn_symbols(table, shown, mapping, past)
    release_id = True if past.release_id is True else protection.release_id or past.release_id
    evidence = Evidence(table, shown, outputs, mapping, noise.uniforms("folds"), past, release_id)
    findings = []
    with one_blas_thread():
        for attack in ATTACKS:
            for guess in attack(evidence):
                progress.debug("attacker: %s", guess.attacker)
                for scope, rows in _scopes(guess, past).items():
                    findings += [_find(guess, s, table, scope, rows) for s in table.secrets]
    priors = [_prior(secret, table) for secret in table.secrets]
    return Audit(priors=priors, findings=findings, cost=measure_cost(table, shown))


def _scopes(guess: Guess, past: Past) -> dict[Scope, Flags]:
    """A recipient can subtract the last release, so new rows must be in budget by themselves."""
    scopes: dict[Scope, Flags] = {}
    if past.new.all() or not guess.drawn_only:
        scopes["all"] = np.ones_like(past.new)
    if past.new.any() and not past.new.all():
        scopes["new"] = past.new
    return scopes


def _find(guess: Guess, secret: Secret, table: Encoded, scope: Scope, rows: Flags) -> Finding:
    truth = secret.of_label[table.labels]
    judge = Judge(truth[rows], np.bincount(truth) / table.rows, table.persons[rows])

    def tuned(chances: Floats) -> Floats:
        return judge.tuned(chances[rows] @ secret.merge)

    known = None if guess.from_known is None else tuned(guess.from_known)
    return Finding(
        attacker=guess.attacker,
        secret=secret.name,
        rows=scope,
        known=guess.known,
        gated=guess.gated,
        released=judge.score(tuned(guess.on_release), known),
        unprotected=judge.score(tuned(guess.on_original), known),
        from_known=None if known is None else judge.score(known),
    )


def _prior(secret: Secret, table: Encoded) -> Prior:
    counts = np.bincount(secret.of_label[table.labels])
    rare = counts[counts < RARE_ROWS]
    return Prior(
        secret=secret.name,
        accuracy=counts.max() / table.rows,
        binned=any(
            c.numbers is not None and secret.name in (c.name, table.secrets[-1].name)
            for c in table.private
        ),
        values=len(counts),
        rare_values=len(rare),
        rare_rows=rare.sum(),
    )
