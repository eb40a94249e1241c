"""Which earlier releases a policy must reckon with, and what it owes them."""

from hideflow.ledger.records import Ledger
from hideflow.ledger.terms import Terms
from hideflow.policy.file import Policy


def bears_on(ledger: Ledger, policy: Policy) -> bool:
    """Only tables with nothing in common are taken to be about different records."""
    terms = ledger.terms
    ours = [*policy.private, *policy.public, *policy.keep, *policy.drop]
    theirs = [*terms.private, *ledger.columns]
    if policy.release_id and terms.release_id:  # recipients could join the two on these
        ours, theirs = [*ours, *policy.identifiers], [*theirs, terms.id or "", terms.person or ""]
    shared = {name.casefold() for name in ours} & {name.casefold() for name in theirs}
    return terms.name == policy.name or bool(shared)


def weakened(ledger: Ledger, now: Terms) -> str | None:
    """How these terms would stop guarding what an earlier release of the same records guards."""
    release, before = ledger.release, ledger.terms
    if before.lineage == now.lineage and {before.method, now.method} == {"joint", "reduced"}:
        was = str(before.method == "reduced").lower()
        return f"{release} was made with [wide] reduce = {was}. Set that here too."
    if before.lineage == now.lineage and before.method != now.method:
        return (
            f"{release} was made in the regime {before.method!r}, and this run would use "
            f"{now.method!r}, whose guarantee is another. Restore the source as it was"
        ) + (
            " and [reference]."
            if "reference" in (before.method, now.method)
            else f', or set knowledge = "{before.method}".'
        )
    if before.lineage != now.lineage and not before.method == now.method == "joint":
        return (
            f"{release} holds these records, drawn in another way, and what the two tell together "
            "can be checked only for unreduced mappings of tables that hold the private columns. "
            "To share the earlier draws, go back to its policy's name, mechanism, columns, bins "
            "and budget."
        )
    for name, bins in before.private_bins.items():
        if now.private_bins.get(name) != bins:
            fix = "Give it the same type and bins" if name in now.private else "List it as private"
            return (
                f"{release} protects {name!r} for these records in a way that this policy does "
                f"not, so it could undo that. {fix} here too."
            )
    if before.limits_leakage and not now.limits_leakage:
        return f"{release} limits what these records leak. Set leakage under [budget] here too."
    if before.person not in (None, now.person):
        return f"{release} ties these records to people. Set person = {before.person!r} here too."
    return None
