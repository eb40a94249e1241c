"""The flow that builds a release again, from what the workspace stored and with no cache."""

from pathlib import Path

from prefect import flow
from pydantic import BaseModel

from hideflow.flows.cluster import chosen_cluster
from hideflow.flows.release import build
from hideflow.tasks.history import earlier_in, reconcile
from hideflow.tasks.reference import ARTIFACT, with_stored
from hideflow.tasks.regime import choose_regime
from hideflow.tasks.stage import discreet
from hideflow.trail.chain import Trail
from hideflow.trail.policy import stored_policy
from hideflow.workspace import Workspace


class Rebuilt(BaseModel):
    sha256: dict[str, str]  # by artifact, in the order of making


@flow(name="hideflow-reproduce", persist_result=False)
@discreet
def reproduce_flow(workspace_folder: Path, number: int) -> Rebuilt:
    trail = Trail(Workspace(workspace_folder))
    with (
        trail.waiting(),
        trail.workspace.with_empty_store() as workspace,
        chosen_cluster(workspace),
    ):
        entry, rebuilt = trail.entry(number), Rebuilt(sha256={})
        snapshot = workspace.store.put_file(workspace.root / str(entry.artifact("snapshot").path))
        policy = stored_policy(workspace, entry)
        if policy.reference:
            sample = workspace.store.put_file(workspace.root / str(entry.artifact(ARTIFACT).path))
            policy = with_stored(workspace, policy, sample)
        earlier = earlier_in(workspace, entry)
        regime, source = (
            choose_regime(workspace, snapshot, policy).value.regime,
            entry.artifact("source"),
        )
        compared = reconcile(workspace, snapshot, policy, source.sha256, regime, earlier)
        build(
            workspace,
            compared.value.inputs,
            policy,
            lambda name, sha, *_: rebuilt.sha256.update({name: sha}),
        )
        return rebuilt
