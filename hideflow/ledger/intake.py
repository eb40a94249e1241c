"""How a table differs from its policy's last release, in counts and in words."""

from pydantic import BaseModel

from hideflow.ledger.drift import Drift


class Intake(BaseModel):
    """How a table differs from its policy's last release."""

    previous: str | None = None
    new: int = 0
    waiting: int = 0
    least_batch: int = 0
    carried: int = 0
    stale: int = 0
    redrawn: int = 0
    removed: int = 0
    returned: int = 0
    withdrawn: int = 0
    barred: int = 0  # the source's rows of erased people
    purged: bool = False  # an erasure deleted the last release
    new_form: bool = False  # another file format or id, or other demands on the file
    drift: list[Drift] = []
    pooled_with: list[str] = []  # releases whose different draws of these records are counted too

    @property
    def changes_nothing(self) -> bool:
        moved = self.new or self.redrawn or self.removed or self.returned
        return bool(self.previous) and not (moved or self.new_form or self.purged)

    def describe(self) -> list[str]:
        counts = [
            (self.carried, "keep their released values"),
            (self.new, "are new"),
            (self.stale, "were edited, and still show their earlier values"),
            (self.redrawn, "were edited, and are drawn again"),
            (self.removed, "have left"),
            (self.returned, "have come back"),
        ]
        told = "; ".join(f"{count:,} {words}" for count, words in counts if count)
        lines = [f"Records since {self.previous}: {told}."] if self.previous else []
        if self.barred:
            lines.append(f"Rows of erased people, dropped from the source: {self.barred:,}.")
        if self.withdrawn:
            lines.append(f"Rows that stay withdrawn after an erasure: {self.withdrawn:,}.")
        if self.waiting:
            lines.append(
                f"{self.waiting:,} new records wait until there are {self.least_batch:,}: a "
                "recipient could single out a smaller batch, and no audit could vouch for it."
            )
        for drift in self.drift:
            moved = [f"its distribution differs by {drift.shift:.0%}"] if drift.shift else []
            unseen = [f"{drift.new_values} of its values are new"] if drift.new_values else []
            lines.append(
                f"Drift in {drift.column!r} of the new rows: {' and '.join(moved + unseen)}."
            )
        if self.pooled_with:
            lines.append(
                f"These records were drawn differently in {', '.join(self.pooled_with)}, so the "
                "attackers hold those releases too, and the budget applies to all of it together."
            )
        return lines

    def way_on(self) -> str:
        """What a steward can do when the audit does not pass."""
        if self.pooled_with:
            return (
                " To share the earlier draws, go back to that release's policy name, columns, bins "
                "and budget. To add a column, release it alone under another name. Otherwise "
                "raise this budget to cover both."
            )
        if self.previous and self.new:
            return " Wait for more new rows, or leave out those that differ from the rest."
        if self.previous and not self.redrawn:
            return (
                " Every row was released before with these very values, so none can be drawn more "
                "tightly. If the audit is only inconclusive, run with --draft, then approve the "
                "draft with --waive."
            )
        return ""
