"""Prints rows and text as Markdown, as they come."""

from numbers import Integral, Real


def cell(value):
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value).replace("|", r"\|")
    return f"{value:,.0f}" if isinstance(value, Integral) or abs(value) >= 100 else f"{value:.3g}"


def show(items):
    """A string is a paragraph. A dict is a row, and starts a table when its keys are new."""
    header = None
    for item in items:
        if isinstance(item, str):
            header = None
            print(f"\n{item}", flush=True)
            continue
        if list(item) != header:
            header = list(item)
            print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        print(f"| {' | '.join(map(cell, item.values()))} |", flush=True)
