"""SD6 and SD7 with five private columns and a budget of 0.05, with reduction and without.

The run without is stopped at 16.5 times the time of the run with, as the aim is 16.
`--only` takes SD6 or SD7.
"""

from benchmarks.harness import Call
from benchmarks.harness.measure import measure
from benchmarks.suites.wide import released

PATIENCE = 16.5


def study(bench):
    for name in filter(bench.wants, ("SD6", "SD7")):
        reduced = measure(Call(released, name, seconds=600), bench)
        seconds = reduced.seconds(bench)
        row = {"table": name, "seconds, reduced": seconds} | reduced.figures
        limits = {"seconds": PATIENCE * seconds, "gigabytes": 16}
        whole = measure(Call(released, name, None, False, **limits), bench)
        ratio = f"{whole.seconds(bench) / seconds:.1f}x"
        if whole.stopped:
            ratio = f"over {ratio}: {whole.stopped}"
        elif "refused" in whole.figures:
            ratio = f"refused after {ratio}: {whole.figures['refused']}"
        yield row | {"seconds, unreduced": whole.seconds(bench), "ratio": ratio}
