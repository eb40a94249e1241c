"""An analyst trains a model on the release, and uses it on real rows that it never saw."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags, Floats, Ints
from hideflow.attacks.results import RARE_ROWS, Audit, Interval
from hideflow.attacks.scoring.exposed import analysed_columns
from hideflow.attacks.scoring.scores import Judge, Z
from hideflow.compiled import workers
from hideflow.errors import InputError
from hideflow.estimate.sample import FOLDS
from hideflow.guarantee import Check, Exhibit, Verdict
from hideflow.policy.utility import Utility
from hideflow.table.column import Column
from hideflow.table.job import Job
from hideflow.table.sampling import lots_by_person
from hideflow.utility import MODEL_TITLE
from hideflow.utility.reading import as_feature

ENOUGH_TESTED = 5_000
MOST_READ = 500_000
MOST_TRAINED = 50_000
MOST_CLASSES = 20  # the rarer values count as one
ROUNDS = 40
SETTINGS = {"max_depth": 4, "eta": 0.2, "lambda": 10, "nthread": 1}


@dataclass(frozen=True)
class ModelScores:
    metric: str
    guessing: float
    original: Interval
    released: Interval
    tested: int


def with_model(audit: Audit, job: Job, shown: pa.Table, utility: Utility) -> Audit:
    """The audit, with the target's exhibit and, if the policy sets a score, its gate."""
    if utility.target is None:
        return audit
    scores = score_model(job, shown, utility.target)
    checks = [] if utility.score is None else [_check(scores, utility.target, utility.score)]
    exhibits = [*audit.exhibits, _exhibit(scores, utility.target)]
    return audit.model_copy(update={"checks": [*audit.checks, *checks], "exhibits": exhibits})


def score_model(job: Job, shown: pa.Table, target: str) -> ModelScores:
    """`shown` is the release in the source's order. One person's rows stay on one side."""
    columns = {column.name: column for column in analysed_columns(job.table)}
    lots = lots_by_person(job.table, job.noise.uniforms("utility"))
    # The models would leave out the other people, so their cells need not be read.
    rows = np.flatnonzero(_at_most(np.ones(len(lots), bool), lots, MOST_READ))
    tables, lots = (job.cells.take(rows), shown.take(rows)), lots[rows]
    persons = job.table.persons[rows]
    columns = {name: c.of_rows(rows, c.cells.take(rows)) for name, c in columns.items()}
    aim = columns.pop(target)
    features = [np.column_stack([as_feature(c, t[n]) for n, c in columns.items()]) for t in tables]
    answers, classes = _answers(aim, [table[target] for table in tables])
    kinds = ["c" if column.rule.kind == "category" else "q" for column in columns.values()]
    folds, known = (lots * FOLDS).astype(np.int64), ~np.isnan(answers[0])
    used = min(FOLDS, -(-ENOUGH_TESTED * FOLDS // max(int(known.sum()), 1)))
    tested = known & (folds < used)
    if tested.sum() < FOLDS * RARE_ROWS or np.ptp(answers[0][tested]) == 0:
        raise InputError(
            f"The [utility] target {target!r} has one value, or under {FOLDS * RARE_ROWS} rows "
            "with a value, so no model of it can be scored. Choose another column."
        )

    def score(rows: Floats, labels: Floats) -> Interval:
        guesses = np.zeros((len(rows), max(classes, 1)))
        for fold in np.unique(folds[tested]):
            training = _at_most((folds != fold) & ~np.isnan(labels), lots, MOST_TRAINED)
            testing = tested & (folds == fold)
            taught = rows[training], labels[training]
            guesses[testing] = _predict(*taught, features[0][testing], kinds, classes)
        if not classes:
            return _explained(answers[0][tested], guesses[tested, 0], persons[tested])
        truth = answers[0][tested].astype(np.int64)
        judge = Judge(truth, np.bincount(truth) / len(truth), persons[tested])
        return judge.score(guesses[tested]).auc

    with ThreadPoolExecutor(workers()) as pool:
        original, released = pool.map(score, features, answers)
    metric, guessing = ("AUC", 0.5) if classes else ("R²", 0.0)
    return ModelScores(metric, guessing, original, released, int(tested.sum()))


def _answers(target: Column, cells: list[pa.ChunkedArray]) -> tuple[list[Floats], int]:
    """The target in each table, and how many classes it has; 0 for a number."""
    values = [as_feature(target, column) for column in cells]
    if target.rule.kind != "category":
        # A special value, such as 999 for "never", is no quantity.
        places = [target.locate(column) for column in cells]
        ordinary = np.append(~np.isnan(target.positions), True)
        return [np.where(ordinary[p], v, np.nan) for p, v in zip(places, values, strict=True)], 0
    ranks = np.argsort(np.argsort(-np.bincount(target.codes, minlength=target.size), kind="stable"))
    classes = np.minimum(ranks, MOST_CLASSES - 1).astype(float)
    return [classes[codes.astype(np.int64)] for codes in values], min(target.size, MOST_CLASSES)


def _at_most(rows: Flags, lots: Floats, most: int) -> Flags:
    """About that many of the rows, by the digits of their lots that the folds leave unused."""
    if rows.sum() <= most:
        return rows
    spare = lots * FOLDS % 1
    return np.asarray(rows & (spare <= np.partition(spare[rows], most)[most]))


def _predict(
    rows: Floats, labels: Floats, tested: Floats, kinds: list[str], classes: int
) -> Floats:
    import xgboost  # slow to load, and most policies have no target

    objective = {"objective": "multi:softprob", "num_class": classes} if classes else {}
    matrix = xgboost.DMatrix(rows, labels, feature_types=kinds, nthread=1)
    fitted = xgboost.train(SETTINGS | objective | {"verbosity": 0}, matrix, ROUNDS)
    guesses = fitted.predict(xgboost.DMatrix(tested, feature_types=kinds, nthread=1))
    return np.asarray(guesses.reshape(len(tested), -1))


def _explained(truth: Floats, guesses: Floats, persons: Ints) -> Interval:
    """R², with the delta method's interval."""
    missed, spread = (truth - guesses) ** 2, (truth - truth.mean()) ** 2
    ratio = missed.sum() / spread.sum()
    reach = Z * np.linalg.norm(np.bincount(persons, missed - ratio * spread)) / spread.sum()
    return Interval(value=1 - ratio, low=1 - ratio - reach, high=1 - ratio + reach)


def _check(scores: ModelScores, target: str, least: float) -> Check:
    score = scores.released
    verdict: Verdict = "inconclusive" if score.high >= least else "fail"
    verdict = "pass" if score.low >= least else verdict
    standing = {"pass": "meets", "inconclusive": "may be under", "fail": "is under"}[verdict]
    advice = f" One trained on the original scores {scores.original.value:.3f}."
    advice += " Lower that score, or allow more leakage so that less must change."
    reason = (
        f"A model of {target!r} trained on the release scores {scores.metric} {score.value:.3f} on "
        f"original rows (measured, 95% interval {_span(score)}), which {standing} the [utility] "
        f"score of {least:g}.{advice * (verdict != 'pass')}"
    )
    return Check(name="utility", verdict=verdict, reason=reason)


def _exhibit(scores: ModelScores, target: str) -> Exhibit:
    text = [
        f"Boosted trees learned to predict {target!r} from the other released columns, and were "
        f"scored on {scores.tested:,} original rows of people whom they had not seen. "
        f"An {scores.metric} of {scores.guessing:g} is guessing, and 1 is perfect."
    ]
    if scores.original.low > scores.guessing:
        before, after = (s.value - scores.guessing for s in (scores.original, scores.released))
        kept = np.clip(after / before, 0, 1)
        text.append(f"The release keeps {kept:.0%} of the gain over guessing.")
    trained = {"The original": scores.original, "The release": scores.released}
    return Exhibit(
        title=MODEL_TITLE,
        basis="measured",
        text=text,
        header=["Trained on", scores.metric, "95% interval"],
        rows=[[name, f"{score.value:.3f}", _span(score)] for name, score in trained.items()],
    )


def _span(score: Interval) -> str:
    return f"{score.low:.3f} to {score.high:.3f}"
