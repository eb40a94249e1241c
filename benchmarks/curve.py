"""The curve's time beside one solve's, and its costs beside those of real plans. CPU seconds."""

import time

import pyarrow as pa
from common import SECRET, options, read_adult

from hideflow.census import census
from hideflow.estimate.conditional import Estimate
from hideflow.mechanisms.mapping import MECHANISM
from hideflow.mechanisms.planner import Planner
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.solve.joint import solve
from hideflow.solve.solution import Goal
from hideflow.table.job import Job


def timed(function, *arguments, **keywords):
    started = time.process_time()
    return function(*arguments, **keywords), time.process_time() - started


def job_for(frame, private, numbers, **settings):
    protection = Protection(
        private=private,
        public=[name for name in frame if name not in private],
        budget={"leakage": 0.05},
        columns={name: {"bins": 10} for name in numbers},
        **settings,
    )
    return Job.first(pa.Table.from_pandas(frame), protection, bytes(32))


def measure(name, job):
    estimate = MECHANISM.estimate(job.cells, job.protection)
    quick = timed(MECHANISM.curve, job, estimate, quick=True)[1]
    curve, full = timed(MECHANISM.curve, job, estimate, quick=False)
    problem, points = Planner(job, Estimate(**estimate)).problem, curve.series[0].points
    tried = [point for point in points[1:] if point.budget][1::4]
    one = sum(timed(solve, problem, Goal(share=p.exposure))[1] for p in tried) / len(tried)
    plans = [MECHANISM.solve(job, estimate, Aim(leakage=point.budget)) for point in tried]
    errors = [
        p.distortion / plan.guarantee.distortion - 1 for p, plan in zip(tried, plans, strict=True)
    ]
    print(
        f"{name:<22}{len(problem.p_x):<8}{len(points):<8}{one:<7.2f}{full / one:<7.1f}"
        f"{quick / one:<7.1f}{max(errors, key=abs):+.1%}",
        flush=True,
    )


if __name__ == "__main__":
    adult = read_adult(options(__doc__).adult)
    warming = job_for(census(500)[["sex", "education", "income"]], ["income"], [])
    MECHANISM.curve(warming, MECHANISM.estimate(warming.cells, warming.protection), quick=True)
    print(f"{'table':<22}tuples  points  solve  full   quick  worst error in cost")
    measure("Adult", job_for(adult, [SECRET], ["age"]))
    measure("Adult, sex private", job_for(adult.drop(columns=SECRET), ["sex"], ["age"]))
    people = census(20_000).drop(columns=["record", "region"])
    measure("generated census", job_for(people, ["income"], ["age", "hours"]))
