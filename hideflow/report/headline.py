"""The report's opening: what an attacker could do before, can do now, and what that cost."""

from dataclasses import dataclass

from hideflow.attacks.results import Audit, Cost, Prior, Score
from hideflow.guarantee import Guarantee
from hideflow.policy.protection import BASKET_COLUMN
from hideflow.report.markup import percent

MOST_CELLS = 0.5


@dataclass(frozen=True)
class Best:
    """The most that any of some attackers reached, by each measure."""

    accuracy: float
    auc: float
    share: float

    @classmethod
    def of(cls, scores: list[Score]) -> "Best":
        accuracy, auc = max(s.accuracy.value for s in scores), max(s.auc.value for s in scores)
        return cls(accuracy, auc, max(0, *(s.share.value for s in scores)))


@dataclass(frozen=True)
class Standing:
    """One secret against the attackers who know nothing else about the person."""

    prior: Prior
    attackers: int
    before: Best
    after: Best


def standings(audit: Audit) -> list[Standing]:
    return [
        Standing(
            prior,
            len(found),
            Best.of([finding.unprotected for finding in found]),
            Best.of([finding.released for finding in found]),
        )
        for prior in audit.priors
        if (found := audit.strangers(prior.secret))
    ]


def was_rehearsed(audit: Audit) -> bool:
    """The released rows' secrets are unknown, so the attackers met a sample's rows instead."""
    return any(check.name == "reference" for check in audit.checks)


def most_exposed_secret(audit: Audit) -> Standing | None:
    return max(standings(audit), key=lambda standing: standing.after.share, default=None)


def opening(audit: Audit, guarantee: Guarantee | None, file: str = "this release") -> str:
    """Give the guarantee only if its audit passed."""
    cost = _changed(audit.cost)
    if (worst := most_exposed_secret(audit)) is None:
        told = [check.reason for check in audit.checks if check.verdict != "pass"]
        if guarantee:
            told += [f"{c.text.removesuffix('.')} ({c.basis})." for c in guarantee.claims]
        told.append("No attacker was tested against a private column.")
        return f"{told[0]} In {file}, {cost}."
    file = "a trial release of the reference sample" if was_rehearsed(audit) else file
    return (
        f"An attacker could tell {subject(worst, audit)} for "
        f"{percent(worst.before.accuracy)} of rows from the original, and for "
        f"{percent(worst.after.accuracy)} from {file}, against {percent(worst.prior.accuracy)} by "
        f"guessing; {cost}."
    )


def subject(worst: Standing, audit: Audit) -> str:
    name = f"{'the bin of ' * worst.prior.binned}{worst.prior.secret!r}"
    return f"{name}{', the most exposed,' * (len(audit.priors) > 1)}"


def traceability(audit: Audit) -> str:
    """Beside the verdict, because a steward reads a pass as "anonymous"."""
    if (singling := audit.singling) is None:
        return ""
    return (
        f"The audit does not show that the file is anonymous. "
        f"{percent(singling.released.isolated)} of people have a row like no one else's. Someone "
        f"who knows a person's true values picks out their row {percent(singling.linked.value)} of "
        "the time, and whoever finds a row can read all of it."
    )


def units(cost: Cost) -> str:
    baskets = [column.column for column in cost.columns] == [BASKET_COLUMN]
    return "items" if baskets else "public cells"


def _changed(cost: Cost) -> str:
    binning = ", apart from binning" * any(column.binning_error for column in cost.columns)
    if not cost.cells_changed:
        return f"no cell changed{binning}"
    # Noise moves every number a little, so the count alone would mislead.
    far = f", for a distortion of {percent(cost.distortion)}" * (cost.cells_changed > MOST_CELLS)
    return f"{percent(cost.cells_changed)} of the {units(cost)} changed{binning}{far}"
