"""anjana's t-closeness."""

import json

import pandas as pd
from anjana.anonymity import t_closeness


def anonymize(timed, table, hierarchies, secret, k, t, suppressed, released=None):
    """`hierarchies` is a JSON file that lists each column's levels, from the leaves up."""
    frame = pd.read_csv(table, dtype=str, keep_default_na=False)
    levels = {
        name: dict(enumerate(own)) for name, own in json.loads(hierarchies.read_text()).items()
    }
    result = timed(t_closeness, frame, [], list(levels), secret, k, t, suppressed, levels)
    if released:
        result.to_csv(released, index=False)
    starred = (result[list(levels)] == "*").to_numpy().sum() if len(result) else 0
    return {"cells suppressed": 1 - (len(result) - starred / len(levels)) / len(frame)}
