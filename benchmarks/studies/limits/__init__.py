"""Each size limit, tried just past it and, where that is cheap, far past it. Each try has a fresh
process, 4 GB and 60 seconds. A command must exit with 2, and a function raise InputError, with a
message that states the limit. A command's time includes its start; memory includes any input."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import HIDEFLOW, Call, Command
from benchmarks.harness.measure import CrashError, measure
from benchmarks.studies.limits.cases import CALLS, COMMANDS
from hideflow import InputError

CAPS = {"seconds": 60, "gigabytes": 4}


def refuse(timed, number, folder):
    def message(call):
        try:
            call()
        except InputError as error:
            return str(error)
        raise AssertionError("it was accepted")

    return {"said": timed(message, CALLS[number].make(folder))}


def said(stdout, stderr):
    return {"said": " ".join(stderr.split())}


def study(bench):
    failed = []
    for case in (*COMMANDS, *CALLS):
        if bench.wants(name := f"{case.limit}: {case.tried}, {case.door}"):
            with TemporaryDirectory(dir=bench.scratch) as folder:
                outcome = tried(case, Path(folder), bench)
            failed += [name] * (outcome["Result"] != "refused")
            yield {"Limit": case.limit, "Tried": case.tried, "By": f"`{case.door}`"} | outcome
    if failed:
        raise CrashError(f"not refused as stated: {'; '.join(failed)}")


def tried(case, folder, bench):
    if case in CALLS:
        side = Call(refuse, CALLS.index(case), folder, **CAPS)
    else:
        words = HIDEFLOW, case.door, *case.make(folder)
        side = Command(*words, cwd=folder, status=2, figures=said, **CAPS)
    try:
        found = measure(side, bench)
    except CrashError as crash:
        print(crash, file=sys.stderr)
        return {"Seconds": "", "GB": "", "Result": "**crashed, or accepted**"}
    message = found.figures.get("said", "")
    result = "refused" if case.says in message else f"**{found.stopped or message}**"
    seconds, gigabytes = found.seconds(bench), found.peak / 1e9
    return {"Seconds": f"{seconds:.1f}", "GB": f"{gigabytes:.1f}", "Result": result}
