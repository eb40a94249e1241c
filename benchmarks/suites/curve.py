"""The curve on generated patients, with its measured series, after the estimate and a warm-up.

"One plan" is what a release does to choose its mapping at `leakage = 0.05`. The command's 11 points
should cost at most three plans, and the report's 5 points at most one. `curve` also starts Python,
reads the file, estimates and plots.
"""

from benchmarks.harness import HIDEFLOW, Call, Command, Comparison
from benchmarks.problems import job_for
from benchmarks.releasing import assignments
from benchmarks.suites.runs import SECRET, VALUES, patients
from hideflow.mechanisms.mapping import MECHANISM
from hideflow.policy.budget import Aim

SIZES = (2_500, 25_000)
WORK = {
    "plan": lambda job, estimate: MECHANISM.solve(job, estimate, Aim(leakage=0.05)),
    "full": lambda job, estimate: MECHANISM.curve(job, estimate, quick=False),
    "quick": lambda job, estimate: MECHANISM.curve(job, estimate, quick=True),
}


def library(timed, work, rows):
    def estimated(frame):
        job = job_for(frame, [SECRET])
        return job, MECHANISM.estimate(job.cells, job.protection)

    WORK[work](*estimated(patients("narrow", 3_000, seed=3).iloc[:, -3:]))
    job, estimate = estimated(patients("narrow", rows, seed=2))
    timed(WORK[work], job, estimate)
    return {"tuples": len(job.table.tuples)}


def comparisons(bench):
    calls = {(work, rows): Call(library, work, rows) for work in WORK for rows in SIZES}
    for name, work, goal in ("the command's curve", "full", 1 / 3), ("the report's", "quick", 1):
        for rows in SIZES:
            against = {"one plan": calls["plan", rows]}
            yield Comparison(name, rows, "rows", calls[work, rows], against, goal)
    policy = {"name": "patients", "source": "patients.csv", "budget": {"leakage": 0.05}}
    policy |= {"private": [SECRET], "public": list(VALUES)}
    (bench.scratch / "policy.toml").write_text("\n".join(assignments(policy)))
    for rows in SIZES:
        patients("narrow", rows, seed=2).to_csv(bench.scratch / "patients.csv", index=False)
        command = Command(HIDEFLOW, "curve", "policy.toml", cwd=bench.scratch)
        yield Comparison("`curve`", rows, "rows", command, {"library": calls["full", rows]}, None)
