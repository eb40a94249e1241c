"""How near the optimum OPT1's methods and the curve come, on Adult."""

import pandas as pd

from benchmarks import problems
from benchmarks.common import SECRET
from hideflow import hamming, solve_joint
from hideflow.estimate.conditional import Estimate
from hideflow.mechanisms.mapping import MECHANISM
from hideflow.mechanisms.planner import Planner
from hideflow.policy.budget import Aim
from hideflow.solve.choice import Solver
from hideflow.solve.solution import Goal

THREE = ["education", "marital-status", "occupation"]
SEVEN = ["sex", "race", "workclass", *THREE, "native-country"]
# Name, public columns, private column and distortion.
COUNTS = [
    ("education, marital-status", THREE[:2], SECRET, 0.05),
    ("those and occupation", THREE, SECRET, 0.05),
    ("all 8", [*SEVEN, "age"], SECRET, 0.03),
    ("all 8, age in decades", [*SEVEN, "decade"], SECRET, 0.08),
    ("7, with 20 age groups private", SEVEN, "age group", 0.05),
]
SHARE = 0.04


def raw_counts(adult):
    adult = adult.assign(decade=adult.age // 10, **{"age group": pd.qcut(adult.age, 20)})
    for name, public, private, distortion in COUNTS:
        counts = pd.crosstab([adult[column] for column in public], adult[private])
        found = solve_joint(counts, hamming(list(counts.index)), distortion=distortion)
        yield {
            "Public columns": name,
            "Tuples": len(counts),
            "Distortion": distortion,
            "Bits": f"{found.leakage:.5f}",
            "Certified gap": f"{found.gap:.5f}",
        }


def estimated(frame, private, **settings):
    job = problems.job_for(frame, private, **settings)
    return job, MECHANISM.estimate(job.cells, job.protection)


def descent(adult):
    def cases():
        for private in [SECRET], [SECRET, "sex"], ["marital-status"]:
            job, estimate = estimated(adult, private)
            yield " and ".join(private), Planner(job, Estimate(**estimate)).problem
        yield "a generated secret", problems.problem(*problems.tuples(40_000))

    for name, problem in cases():
        dual, found = (Solver(problem, m).solve(Goal(share=SHARE)) for m in ("dual", "descent"))
        yield {
            "Private": name,
            "Tuples": len(problem.p_x),
            "The dual's distortion": f"{dual.distortion:.4f}",
            "The descent's": f"{found.distortion:.4f}",
            "Over the certified bound": f"{found.distortion / dual.distortion_bound - 1:.1%}",
        }


def curve(adult):
    for private, frame in (SECRET, adult), ("sex", adult.drop(columns=SECRET)):
        job, estimate = estimated(frame, [private], columns={"age": {"bins": 10}})
        points = MECHANISM.curve(job, estimate, quick=False).series[0].points
        for point in [point for point in points[1:] if point.budget][1::4]:
            cost = MECHANISM.solve(job, estimate, Aim(leakage=point.budget)).guarantee.distortion
            yield {
                "Private": private,
                "Budget": point.budget,
                "The curve's distortion": f"{point.distortion:.4f}",
                "A run's": f"{cost:.4f}",
                "Error": f"{point.distortion / cost - 1:+.1%}",
            }


def study(bench):
    for part in raw_counts, descent, curve:
        if bench.wants(part.__name__):
            yield from part(problems.adult(bench))
