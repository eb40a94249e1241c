"""A proposal as a policy file, with comments for a steward who knows spreadsheets."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from datetime import date

from hideflow.profile.proposal import Proposal
from hideflow.profile.source import Source

WIDTH = 100
COMMENT_AT = 28
READ_NOTES = {"missing": 'cells that mean "no value"'}
WORTH_NAMING = 0.005  # a share below this rounds to nothing


def policy_text(proposal: Proposal, source: Source, name: str, path: str) -> str:
    top = ["# Proposed by `hideflow init`. The roles are guesses, so read them before you run it."]
    top += [f"name = {_toml(name)}", f"source = {_toml(path)}"]
    if proposal.id:
        top.append(_noted(f"id = {_toml(proposal.id)}", "ties a record to its earlier releases"))
    if proposal.person:
        repeats = f"{proposal.people:,} people have these {proposal.rows:,} rows"
        top.append(_noted(f"person = {_toml(proposal.person)}", repeats))
    parts = [
        top,
        ["# Never released, and made hard to infer.", f"private = {_toml(proposal.private)}"],
        _public(proposal),
        _drop(proposal),
        _budget(proposal),
        _columns(proposal),
        _read(proposal, source),
    ]
    return "\n\n".join(text for part in parts if (text := "\n".join(part))) + "\n"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= WORTH_NAMING else "under 1%"


def _public(proposal: Proposal) -> Iterator[str]:
    yield "# Released, with some cells changed. To release one unchanged, move it to keep = [...]."
    yield "# The figures say how much of a private column each gives away by itself."
    yield "public = ["
    quiet = []
    for name in proposal.public:
        told = [
            percent(by_column[name].share) + f" of {_toml(secret)}" * (len(proposal.private) > 1)
            for secret, by_column in proposal.alone.items()
            if by_column[name].share >= WORTH_NAMING
        ]
        if told or len(proposal.public) <= 15:
            yield _noted(f"    {_toml(name)},", ", ".join(told))
        else:
            quiet.append(name)
    if quiet:
        yield "    # Under 1% each:"
        yield from _listed(quiet)
    yield "]"


def _drop(proposal: Proposal) -> Iterator[str]:
    if not proposal.drop:
        return
    yield "# Left out, and never stored."
    yield "drop = ["
    for reason, names in proposal.dropped_by_reason.items():
        if len(names) == 1:
            yield _noted(f"    {_toml(names[0])},", reason)
        else:
            yield f"    # {reason[0].upper()}{reason[1:]}:"
            yield from _listed(names)
    yield "]"
    yield from _comment(proposal.on_width)


def _budget(proposal: Proposal) -> Iterator[str]:
    now = max(found.share for found in proposal.together.values())
    yield "[budget]"
    yield from _comment(
        f"The most that the release may give away: {proposal.leakage:.0%} of what there is to know "
        f"about a private column. Unprotected, it gives away about {now:.0%}. A lower budget "
        f"changes more cells; `hideflow curve` shows the trade. {proposal.on_budget}"
    )
    yield f"leakage = {proposal.leakage}"


def _columns(proposal: Proposal) -> Iterator[str]:
    if not proposal.rules:
        return
    yield "[columns]"
    yield "# Numbers and dates are cut into bins of about equal size, and leave as their bin's"
    yield "# middle value. To choose the edges, list them: bins = [18, 40, 65]."
    for name, rule in proposal.rules.items():
        notes = ["only the bin is hidden, not the place within it"] * (name in proposal.private)
        notes += ["a marker? It has its own bin"] * bool(rule.special)
        settings = rule.model_dump(include={"type", "bins", "special"}, exclude_defaults=True)
        yield _noted(_setting(name, settings), "; ".join(notes))


def _read(proposal: Proposal, source: Source) -> Iterator[str]:
    own = {name: keys for name, keys in source.spellings.items() if name in proposal.rules}
    if source.read or own:
        yield "[read]"
    yield from _comment(source.on_names and "To name the columns, run init with --read names=...")
    for key, value in source.read.items():
        if key == "names" and isinstance(value, list):
            yield from ("names = [", *_listed(value), "]")
        else:
            yield _noted(_setting(key, value), READ_NOTES.get(key, ""))
    yield from (f"columns.{_setting(name, keys)}" for name, keys in own.items())


def _setting(key: str, value: object) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _toml(key)} = {_toml(value)}"


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_setting(*pair) for pair in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # JSON's escapes are TOML's too, but it lets DEL through.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _noted(line: str, note: str) -> str:
    return f"{line:<{COMMENT_AT - 2}}  # {note}" if note else line


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent="# ", subsequent_indent="# ")


def _listed(names: Iterable[str]) -> Iterator[str]:
    line = "   "
    for item in (f" {_toml(name)}," for name in names):
        if line.strip() and len(line + item) > WIDTH:
            yield line
            line = "   "
        line += item
    yield line
