"""A proposal in a few lines for the terminal. They hold names and figures, and no cell."""

import textwrap
from collections.abc import Iterator

from hideflow.profile.proposal import Proposal
from hideflow.profile.source import Source
from hideflow.profile.writing import WIDTH, WORTH_NAMING, percent

TOP_COLUMNS = 8
BAR = 30
LISTED = 6


def brief(proposal: Proposal, source: Source) -> Iterator[str]:
    people = f" of {proposal.people:,} people" * bool(proposal.person)
    yield f"Read {proposal.rows:,} rows{people}, in {len(source.names)} columns."
    yield from _wrapped(source.on_names)
    for secret in proposal.private:
        yield ""
        yield from _giveaways(proposal, secret)
    yield ""
    yield from _wrapped(f"Release: {_some(proposal.public)}.")
    yield "  Recipients can read these. Make any sensitive one private, or drop it."
    for key, name in (("each record", proposal.id), ("each person", proposal.person)):
        if name:
            yield f"Not released, and used to recognise {key}: {name!r}."
    for reason, names in proposal.dropped_by_reason.items():
        yield from _wrapped(f"Leave out {_some(names)}: {reason}.")
    yield from _wrapped(proposal.on_width)
    if marked := [name for name, rule in proposal.rules.items() if rule.special]:
        yield from _wrapped(f"A value that looks like a marker has its own bin in {_some(marked)}.")
    yield from _wrapped(f"Budget: leakage = {proposal.leakage}. {proposal.on_budget}")


def _giveaways(proposal: Proposal, secret: str) -> Iterator[str]:
    binned = f"which of {proposal.rules[secret].bins} ranges " if secret in proposal.rules else ""
    subject = f"{binned}{secret!r}{' is in' * bool(binned)}"
    ranked = sorted(proposal.alone[secret].items(), key=lambda pair: -pair[1].share)[:TOP_COLUMNS]
    bars = [(repr(name), found.share) for name, found in ranked if found.share >= WORTH_NAMING]
    whole = proposal.together[secret]
    bars.append(("all together", whole.share))
    yield f"How much the columns give away about {subject} (measured, roughly):"
    width = max(len(name) for name, _ in bars)
    for name, share in bars:
        yield f"  {name:<{width}}  {percent(share):>4}  {'#' * round(BAR * share)}".rstrip()
    yield (
        f"Unprotected, they let an attacker guess it {whole.right:.0%} of the time, against "
        f"{whole.blind:.0%} with no data."
    )


def _some(names: list[str]) -> str:
    shown = names if len(names) <= 2 * LISTED else names[:LISTED]
    return ", ".join(map(repr, shown)) + f" and {len(names) - LISTED} more" * (shown != names)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
