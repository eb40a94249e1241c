"""The isolation attack alone, on baskets or a table that hideflow did not release."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa

from hideflow.attacks.probes.isolation import isolation_attack
from hideflow.attacks.results import Audit, Cost
from hideflow.foreign.tables import KEY, Examined
from hideflow.mining.transactions import Transactions
from hideflow.policy.protection import Protection
from hideflow.rules.catalog import itemize
from hideflow.table.job import Job

UNMATCHED = "Rules are counts over all rows, so rows were not matched. The cost is a lower limit."


def audit_rules(original: pa.Table, released: pa.Table, protection: Protection) -> Examined:
    assert protection.rules is not None
    baskets = protection.has_baskets
    checks, exhibits = isolation_attack(original, released, protection.rules, baskets=baskets)
    catalog, sides = itemize([original, released], None if baskets else released.column_names)
    before, after = (np.bincount(side.items, minlength=len(catalog.names)) for side in sides)
    changed = (
        max(np.maximum(gap, 0).sum() for gap in (before - after, after - before)) / before.sum()
    )
    rows = (_rows(sides[0]) - _rows(sides[1])).total() / len(sides[0])
    cost = Cost(distortion=changed, cells_changed=changed, rows_changed=rows, columns=[])
    audit = Audit(cost=cost, checks=checks, exhibits=exhibits)
    return Examined(audit, [UNMATCHED], Job.first(original, protection, KEY), None)


def _rows(side: Transactions) -> Counter[bytes]:
    return Counter(np.sort(side.items[start:end]).tobytes() for start, end in pairwise(side.starts))
