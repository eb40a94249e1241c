"""What the report's extras cost on Adult, beside the estimate, solve and audit of one release."""

import time
from pathlib import Path

import pyarrow as pa
from common import options, read_adult

from hideflow.attacks.evidence import Guess
from hideflow.attacks.exposed import most_exposed
from hideflow.mechanisms.mapping import MECHANISM
from hideflow.mechanisms.review import review
from hideflow.policy.file import load_policy
from hideflow.report.page import audit_page
from hideflow.table.job import Job
from hideflow.table.shipping import align, ship
from hideflow.utility.model import score_model

POLICY = Path(__file__).parents[1] / "examples" / "adult.toml"


def measure(cells, policy):
    costs = {}

    def timed(name, function, *arguments, **keywords):
        started = time.process_time()
        result = function(*arguments, **keywords)
        costs[name] = costs.get(name, 0) + time.process_time() - started
        return result

    job = Job.first(cells, policy, bytes(32))
    estimate = timed("release", MECHANISM.estimate, cells, policy)
    plan = timed("release", MECHANISM.solve, job, estimate, policy.budget.for_new_records).arrays
    shipped = ship(job, MECHANISM.draw(job, plan).cells)
    audit = timed("release", review, MECHANISM, job, shipped, plan)
    table, shown = job.table, align(job, shipped)
    chances = estimate["chances"][table.symbols]
    timed("most exposed", most_exposed, Guess("any", chances, chances), table.secrets[0], table)
    timed("figures and page", audit_page, "adult", audit, None, [], job, shown)
    timed("curve", MECHANISM.curve, job, estimate, quick=True)
    timed("model of marital-status", score_model, job, shown, "marital-status")
    return costs


if __name__ == "__main__":
    cells, policy = pa.table(read_adult(options(__doc__).adult)), load_policy(POLICY)
    measure(cells[:3000], policy)  # compiles the kernels and the templates
    costs = measure(cells, policy)
    for name, seconds in costs.items():
        print(f"{name:<24}{seconds:6.2f} CPU s  {seconds / costs['release']:6.1%} of the release")
