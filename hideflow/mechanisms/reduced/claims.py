"""What a reduced release says of itself."""

import numpy as np

from hideflow.arrays import Flags
from hideflow.attacks.results import Cost
from hideflow.guarantee import LIMITS, Claim, Exhibit, Guarantee, Leakage
from hideflow.information import entropy
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
from hideflow.wide.choice import Choice
from hideflow.wide.reading import shares
from hideflow.wide.survey import Survey
from hideflow.wide.tuning import Trial

MEMO = "mapped"
NAMED = 40
WIDE_LIMITS = (
    " This table was reduced before solving, so the figure for all its columns together is "
    "measured by attackers and not computed. They screen every column, and every pair of columns. "
    "A faint pattern in two passed columns of many values, or what three or more passed columns "
    "tell only together, can escape them."
)
BY_GROUPS = [
    "In the mapped columns, some cells were replaced at random by those of other real rows. "
    "Closely related columns changed together. The file does not mark which cells changed.",
    "Each column's histogram is kept approximately.",
    "The changes are not spread evenly. Associations between columns, and figures for small "
    "subgroups, may be biased in either direction.",
]


def ever_mapped(job: Job, mapped: Flags) -> list[str]:
    """Now, or in the rows that earlier releases drew."""
    earlier = set(job.past.memo.get(MEMO, []))
    return [
        c.name
        for c, now in zip(job.table.released, mapped, strict=True)
        if now or c.name in earlier
    ]


def described(
    job: Job, survey: Survey, choice: Choice, trial: Trial, method: list[str] = BY_GROUPS
) -> Guarantee:
    table, secrets = job.table, []
    before = np.maximum(shares(table, survey.chances), trial.shares)
    for k, secret in enumerate(table.all_secrets):
        counts = np.bincount(table.labels) @ secret.merge
        whole = entropy(counts / counts.sum())
        secrets.append(
            Leakage(
                secret=secret.name,
                entropy_bits=whole,
                unprotected_bits=before[k] * whole,
                floor_bits=survey.floors[k] * whole,
                bits=trial.shares[k] * whole,
                share=trial.shares[k],
                share_with_margin=trial.cautious[k],
            )
        )
    worst, names = max(secrets, key=lambda secret: secret.share), ever_mapped(job, choice.mapped)
    listed = ", ".join(map(repr, names[:NAMED])) + ", and others" * (len(names) > NAMED)
    mapped = (
        f"{len(names):,} of the {len(table.public):,} public columns were mapped"
        f"{f' ({listed})' * bool(names)}, and the rest passed with each cell in its own category "
        "or bin."
    )
    return Guarantee(
        basis="measured",
        leakage=worst.share,
        leakage_bits=worst.bits,
        unprotected_bits=worst.unprotected_bits,
        distortion=trial.distortion,
        secrets=secrets,
        claims=[Claim(name="mapped_columns", value=len(names), basis="measured", text=mapped)],
        limits=LIMITS + WIDE_LIMITS,
        method=[mapped, *method * bool(names)],
        disclosed={"mapped_columns": [*names]},
    )


def exhibit(table: Encoded, choice: Choice, cost: Cost) -> Exhibit:
    changed = [0.0] * len(table.keep) + [column.changed for column in cost.columns]
    groups = sorted(choice.groups(), key=lambda group: -max(changed[j] for j in group))
    return Exhibit(
        title="Mapped columns",
        basis="measured",
        text=[
            "These columns bear on a secret: alone, in pairs, or by following one that does. "
            "Those on one line depend closely on each other. All other columns passed."
        ],
        header=["Columns", "Cells changed"],
        rows=[
            [
                ", ".join(table.released[j].name for j in group),
                f"{np.mean([changed[j] for j in group]):.1%}",
            ]
            for group in groups
        ],
    )
