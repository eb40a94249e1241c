"""Measures a suite's comparisons, and words each as rows of a table."""

import sys

from benchmarks.harness import MissingError
from benchmarks.harness.markdown import cell
from benchmarks.harness.measure import CrashError, measure

GROWTH = 1.2  # the goal: at most 12 times the time for 10 times the input
LEAST_STAGE = 0.03  # of the whole time; shorter stages are not shown
COLUMNS = ["Work", "Size", "hideflow", "Growth", "Against", "Theirs", "Ratio", "Notes"]


class Comparer:
    def __init__(self, bench):
        self.bench, self.earlier, self.measured, self.failed = bench, {}, {}, False

    def rows(self, comparison):
        ours, said, notes = self.attempt(comparison.ours)
        first = {"Work": comparison.name, "Size": f"{comparison.size:,} {comparison.unit}"}
        first["hideflow"] = said
        if ours and ours.stopped:
            notes.append("**missed: a limit**")
        elif ours:
            first["Growth"] = self.growth(comparison.name, comparison, ours.seconds(self.bench))
            notes += self.stages(comparison, ours)
        if not ours or not comparison.against:
            yield row(first, notes)
        for name, side in comparison.against.items() if ours else ():
            theirs, said, remarks = self.attempt(side)
            notes += [f"{name}: {remark}" for remark in remarks]
            ratio = self.ratio(ours, theirs, comparison.goal)
            yield row(first | {"Against": name, "Theirs": said, "Ratio": ratio}, notes)
            first, notes = {}, []

    def stages(self, comparison, ours):
        for stage, seconds in ours.figures.get("stages", {}).items():
            growth = self.growth((comparison.name, stage), comparison, seconds)
            if seconds >= LEAST_STAGE * ours.wall:
                yield f"{stage} {cell(seconds)} s" + f" ({growth})" * bool(growth)

    def attempt(self, side):
        """The measurement if there is one, its cell, and notes."""
        if side in self.measured:
            return *self.measured[side], []
        try:
            found = measure(side, self.bench)
        except MissingError as missing:
            return None, f"skipped: {missing}", []
        except CrashError as crash:
            self.failed = True
            print(crash, file=sys.stderr)
            return None, "**crashed**", [str(crash).splitlines()[-1][:200]]
        said = f"{cell(found.wall)} s, {cell(found.cpu)} s CPU, {found.peak / 1e6:,.0f} MB"
        figures = ", ".join(f"{k} {cell(v)}" for k, v in found.figures.items() if k != "stages")
        said = f"{found.stopped} at {said}" if found.stopped else said
        self.measured[side] = found, said
        return found, said, [figures] if figures else []

    def ratio(self, ours, theirs, goal):
        if not theirs or ours.stopped:
            return ""
        ratio = theirs.seconds(self.bench) / ours.seconds(self.bench)
        missed = goal is not None and ratio < goal
        if theirs.stopped:
            return f"over {times(ratio)}: unfinished"
        return f"**{times(ratio)}, missed {times(goal)}**" if missed else times(ratio)

    def growth(self, key, comparison, seconds):
        size, before = self.earlier.get(key, (None, None))
        self.earlier[key] = comparison.size, seconds
        if not before or comparison.size <= size:
            return ""
        grown, larger = seconds / before, comparison.size / size
        said = f"{times(grown)} for {times(larger)}"
        return f"**{said}, missed**" if grown > GROWTH * larger else said


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{float(f'{ratio:.2g}'):g}x"


def row(cells, notes=()):
    return dict.fromkeys(COLUMNS, "") | cells | {"Notes": "; ".join(notes)}
