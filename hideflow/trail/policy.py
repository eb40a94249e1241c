"""A run's policy: whole in the store, and in the trail without the settings that quote cells."""

import hmac
import json
import re
from pathlib import Path
from typing import Any

from hideflow.policy.file import Policy
from hideflow.trail.entry import Entry
from hideflow.trail.run import Run
from hideflow.workspace import Workspace

FORMAT = 1
# Each of these may be a cell's value.
QUOTING = {"domain", "special", "missing", "pattern", "min", "max", "bins", "hide", "caps", "query"}


def record_policy(run: Run, policy: Policy) -> None:
    def keyed(value: object) -> str:
        """A plain digest would give a short value away to anyone who tries the likely ones."""
        text = f"hideflow trail {json.dumps(value)}".encode()
        return f"hmac-sha256:{hmac.digest(key, text, 'sha256').hex()}"

    def discreet(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {inner: discreet(setting, inner) for inner, setting in value.items()}
        harmless = value in (None, []) or (name == "bins" and isinstance(value, int))
        return keyed(value) if name in QUOTING and not harmless else value

    key, store = run.workspace.noise_key(), run.workspace.store
    run.entry.name = policy.name
    settings = policy.model_dump(mode="json")
    settings["source"] = policy.source.name
    if policy.reference:
        settings["reference"]["source"] = policy.reference.source.name
    hierarchies = []
    for column, rule in policy.columns.items():
        if rule.hierarchy and rule.hierarchy.is_file():
            hierarchies.append(_hierarchy(column))
            run.keep(hierarchies[-1], store.put_bytes(rule.hierarchy.read_bytes(), ".hierarchy"))
            settings["columns"][column]["hierarchy"] = rule.hierarchy.name
    # The salt keeps the stored file's digest from confirming a guess at the hidden settings.
    stored = {"format": FORMAT, "salt": keyed(settings), "policy": settings}
    run.keep("policy", store.put_bytes(json.dumps(stored).encode(), ".policy"), *hierarchies)
    recipients = {name: terms.model_dump(mode="json") for name, terms in policy.recipients.items()}
    sharing = {"approval": policy.approval, "recipients": recipients}
    run.entry.details["policy"] = discreet(settings) | sharing


def without_limits(text: str) -> str:
    """Validation's messages quote a check's min and max."""
    return re.sub(r"\bbe at (least|most) -?\d+(?:[.e+-]+\d+)*", r"be at \1 its limit", text)


def stored_policy(workspace: Workspace, entry: Entry) -> Policy:
    def path(name: str) -> Path:
        return workspace.root / str(entry.artifact(name).path)

    settings = json.loads(path("policy").read_bytes())["policy"]
    for column, rule in settings["columns"].items():
        if rule["hierarchy"]:
            rule["hierarchy"] = str(path(_hierarchy(column)))
    return Policy.model_validate_json(json.dumps(settings))


def _hierarchy(column: str) -> str:
    return f"hierarchy of {column}"
