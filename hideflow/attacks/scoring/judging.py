"""From attackers' guesses to findings, for each secret."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.attacks.evidence.mapped import Whole
from hideflow.attacks.interface import Guess
from hideflow.attacks.results import RARE_ROWS, Audit, Cost, Finding, Prior, Scope
from hideflow.attacks.scoring.exposed import analysed_columns, most_exposed
from hideflow.attacks.scoring.scores import Judge
from hideflow.compiled import one_blas_thread
from hideflow.progress import progress
from hideflow.table.encoded import Encoded, Secret
from hideflow.table.past import Past


def judge(
    guesses: Iterable[Guess], table: Encoded, past: Past, cost: Cost, whole: Whole | None = None
) -> Audit:
    """With no secret in the table, no guess is made. With `whole`, the table is a sample of it."""
    everyone = whole.job.table if whole else table
    typical = whole.chosen.typical if whole else np.ones(table.rows, bool)
    # A sample is judged against its own prior, or its chance departures would count as a leak.
    by_label = {"all": np.bincount(table.labels[typical]), "new": np.bincount(everyone.labels)}
    findings: list[Finding] = []
    strongest: dict[str, tuple[float, Guess]] = {}
    with one_blas_thread():
        for guess in guesses if table.secrets else ():
            progress.debug("attacker: %s", guess.attacker)
            for (scope, rows), secret in product(
                _scopes(guess, past, typical).items(), table.all_secrets
            ):
                if not (recorded := rows & (secret.of_label[table.labels] >= 0)).any():
                    continue
                findings.append(_find(guess, secret, table, scope, recorded, by_label[scope]))
                share, rival = findings[-1].released.share.value, strongest.get(secret.name)
                if scope == "all" and not guess.known and (rival is None or share > rival[0]):
                    strongest[secret.name] = share, guess
    fair, columns = table, None
    if whole:
        own = whole.chosen.rows[typical]
        fair = everyone.of_rows(own, whole.job.cells.take(own))
        columns = [c.of_rows(own, c.cells.take(own)) for c in analysed_columns(everyone)]
    return Audit(
        priors=[_prior(secret, everyone) for secret in table.all_secrets],
        findings=findings,
        cost=cost,
        exposed=[
            most_exposed(_of_rows(strongest[s.name][1], typical), s, fair, columns)
            for s in table.secrets
            if s.name in strongest
        ],
    )


def _of_rows(guess: Guess, rows: Flags) -> Guess:
    return Guess(guess.attacker, guess.on_release[rows], guess.on_original[rows])


def _scopes(guess: Guess, past: Past, typical: Flags) -> dict[Scope, Flags]:
    """A recipient can subtract the last release, so new rows must be in budget by themselves."""
    scopes: dict[Scope, Flags] = {}
    if past.new.all() or not guess.drawn_only:
        scopes["all"] = typical
    if past.new.any() and not past.new.all():
        scopes["new"] = past.new
    return scopes


def _find(
    guess: Guess, secret: Secret, table: Encoded, scope: Scope, rows: Flags, by_label: Ints
) -> Finding:
    truth = secret.of_label[table.labels]
    counts = by_label @ secret.merge
    judge = Judge(truth[rows], counts / counts.sum(), table.persons[rows])

    def tuned(chances: Floats) -> Floats:
        return judge.tuned(secret.chances(chances[rows]))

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
    counts = (np.bincount(table.labels) @ secret.merge).astype(int)
    rare = counts[counts < RARE_ROWS]
    return Prior(
        secret=secret.name,
        accuracy=counts.max() / counts.sum(),
        binned=any(c.numbers is not None and c.name in secret.columns for c in table.private),
        values=len(counts),
        rare_values=len(rare),
        rare_rows=rare.sum(),
    )
