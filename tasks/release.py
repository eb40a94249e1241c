"""The stage that draws a candidate file."""

from hideflow.ledger.records import ledger_bytes, list_records
from hideflow.mechanisms.draw import draw, pick_outputs
from hideflow.policy.file import Policy
from hideflow.sources.release import write_release
from hideflow.tasks import files
from hideflow.tasks.history import Inputs, load
from hideflow.tasks.publish import Candidate
from hideflow.tasks.solve import Solved
from hideflow.tasks.stage import stage
from hideflow.workspace import Workspace


@stage(cache=False)
def release(workspace: Workspace, inputs: Inputs, solved: Solved, policy: Policy) -> Candidate:
    """Draw the new records' values with the secret key, and list every record in a ledger."""
    loaded, mapping = load(workspace, inputs, policy), files.load_mapping(workspace, solved.mapping)
    table, noise, past = loaded.table, loaded.noise, loaded.past
    shipped = draw(table, mapping, policy, noise, past)
    records = list_records(table, shipped, pick_outputs(table, mapping, noise, past), noise, past)
    secrets, binned = solved.guarantee.secrets, (*table.public, *table.private)
    shares = [secret.unprotected_bits / secret.entropy_bits for secret in secrets]
    learned = {
        "edges": {c.name: c.edges.tolist() for c in binned if c.edges is not None},
        "entropy_bits": min(secret.entropy_bits for secret in secrets),
        "unprotected_share": max(inputs.terms.unprotected_share, *shares),
    }
    ledger = ledger_bytes(records, inputs.terms.model_copy(update=learned))
    with workspace.scratch() as folder:
        write_release(shipped, file := folder / f"release.{policy.format}")
        return Candidate(
            mapping=solved.mapping,
            file=workspace.store.put_file(file),
            ledger=workspace.store.put_bytes(ledger, ".ledger"),
        )
