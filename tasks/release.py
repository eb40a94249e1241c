"""The stage that draws a candidate file."""

from hideflow.ledger.records import list_records, write_ledger
from hideflow.mechanisms.registry import mechanism_for
from hideflow.policy.file import Policy
from hideflow.sources.shipped import write_shipped
from hideflow.table.shipping import in_keyed_order, released_cells
from hideflow.tasks import files
from hideflow.tasks.history import Inputs, load
from hideflow.tasks.publish import Candidate
from hideflow.tasks.solve import Solved
from hideflow.tasks.stage import stage
from hideflow.workspace import Workspace


@stage(cache=False)
def release(workspace: Workspace, inputs: Inputs, solved: Solved, policy: Policy) -> Candidate:
    """Draw the new records' values with the secret key, and list every record in a ledger."""
    job, plan = load(workspace, inputs, policy), files.load_arrays(workspace, solved.mapping)
    mechanism = mechanism_for(policy, inputs.regime)
    drawn = mechanism.draw(job, plan)
    cells, secrets = released_cells(job, drawn.cells), solved.guarantee.secrets
    binned = () if policy.has_baskets else (*job.table.public, *job.table.private)
    shares = [secret.unprotected_bits / secret.entropy_bits for secret in secrets]
    learned = {
        "memo": drawn.memo,
        "edges": {c.name: c.edges.tolist() for c in binned if c.edges is not None},
        "entropy_bits": min((secret.entropy_bits for secret in secrets), default=0.0),
        "unprotected_share": max([inputs.terms.unprotected_share, *(shares or [1.0])]),
    }
    terms = inputs.terms.model_copy(update=learned)
    with workspace.scratch() as folder:
        file, ledger = folder / f"release.{policy.format}", folder / "records.ledger"
        write_ledger(list_records(job, cells, drawn), terms, ledger)
        job.noise.lighten()
        del drawn
        write_shipped(in_keyed_order(job, cells), file, policy)
        return Candidate(
            mapping=solved.mapping,
            lasting=files.save_arrays(workspace, mechanism.lasting(plan))
            if mechanism.by_row
            else solved.mapping,
            file=workspace.store.move_in(file),
            ledger=workspace.store.move_in(ledger),
        )
