"""The audit: every attacker tries the file that ships, and the strongest one decides."""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hideflow.arrays import SparseMatrix
from hideflow.attacks import acquaintance, insider, labelled, population
from hideflow.attacks.evidence import Attack, Evidence, Guess
from hideflow.attacks.inspection import Cost, measure_cost, read_outputs
from hideflow.attacks.scores import Score, score, tuned
from hideflow.compiled import one_blas_thread
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.progress import progress
from hideflow.table.encoded import Encoded, Secret

ATTACKS: list[Attack] = [labelled.attack, population.attack, acquaintance.attack, insider.attack]
RARE_ROWS = 20


class Finding(BaseModel):
    """One attacker against one secret."""

    attacker: str
    secret: str
    known: list[str]
    gated: bool
    released: Score
    unprotected: Score
    from_known: Score | None


class Prior(BaseModel):
    secret: str
    accuracy: float  # of always guessing the commonest value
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
        return [found for found in self.findings if found.secret == secret and not found.known]


def audit(
    table: Encoded,
    shipped: pa.Table,
    mapping: SparseMatrix,
    protection: Protection,
    noise: Noise,
) -> Audit:
    outputs = read_outputs(table, shipped, mapping, protection, noise)
    evidence = Evidence(table, outputs, mapping, releases_id=protection.release_id is True)
    findings = []
    with one_blas_thread():
        for attack in ATTACKS:
            for guess in attack(evidence):
                progress.debug("attacker: %s", guess.attacker)
                findings += [_judge(guess, secret, table) for secret in table.secrets]
    priors = [_prior(secret, table) for secret in table.secrets]
    return Audit(priors=priors, findings=findings, cost=measure_cost(table, outputs))


def _judge(guess: Guess, secret: Secret, table: Encoded) -> Finding:
    truth = secret.of_label[table.labels]
    known = None if guess.from_known is None else tuned(guess.from_known @ secret.merge, truth)
    return Finding(
        attacker=guess.attacker,
        secret=secret.name,
        known=guess.known,
        gated=guess.gated,
        released=score(tuned(guess.on_release @ secret.merge, truth), truth, known),
        unprotected=score(tuned(guess.on_original @ secret.merge, truth), truth, known),
        from_known=None if known is None else score(known, truth),
    )


def _prior(secret: Secret, table: Encoded) -> Prior:
    counts = np.bincount(secret.of_label[table.labels])
    rare = counts[counts < RARE_ROWS]
    return Prior(
        secret=secret.name,
        accuracy=counts.max() / table.rows,
        values=len(counts),
        rare_values=len(rare),
        rare_rows=rare.sum(),
    )
