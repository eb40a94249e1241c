"""The release flow as a deployment runs it: with no one to read a result, its state must tell."""

from pathlib import Path
from typing import Any

from prefect import Flow, flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger
from prefect.states import Completed, Failed

from hideflow.errors import InputError
from hideflow.flows import webhook
from hideflow.garbage import without_collection
from hideflow.policy.file import Policy, load_policy
from hideflow.policy.serving import Ending

FLOW_NAME = "hideflow"
_ENDINGS: dict[str | None, Ending] = {
    "Published": "published",
    "Draft": "draft",
    "Unchanged": "unchanged",
    "Blocked": "blocked",
}


# The service notifies by itself, so that it can report a policy that no longer loads.
@flow(name=FLOW_NAME, persist_result=False)
def served_flow(policy_file: Path, workspace_folder: Path) -> State[Any]:
    """Release what a policy describes. Both paths are on the machine that does the run."""
    # The service imports this file too, and would hold the numerical libraries for years.
    with without_collection():
        from hideflow.flows.release import release_flow

    if not (policy_file.is_absolute() and workspace_folder.is_absolute()):
        # A worker runs in a temporary folder, where each run would get a new key and history.
        raise InputError("Give policy_file and workspace_folder as absolute paths.")
    result = release_flow.fn(policy_file, workspace_folder)
    if result.status == "blocked":
        return Failed(name="Blocked", message=f"{result.reason} See {result.report}")
    return Completed(name=result.status.capitalize(), message=result.id)


def notify(policy: Policy, run: FlowRun, state: State[Any]) -> str | None:
    """Tell the policy's webhook, if it asks to hear of this ending. Return what went wrong."""
    ending = _ENDINGS.get(state.name, "failed")
    if policy.notify is None or state.is_cancelled() or ending not in policy.notify.on:
        return None
    # A crash's message comes from outside hideflow, so nothing vouches for what it quotes.
    detail = "The run was killed or interrupted." if state.is_crashed() else state.message
    body = {
        "policy": policy.name,
        "status": ending,
        "detail": detail,
        "run": str(run.id),
        "time": state.timestamp.isoformat(),
        "text": f"hideflow: {policy.name}: {ending}. {detail}",
    }
    return webhook.post(policy.notify, body)


def _notify_from_worker(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    if fault := notify(load_policy(flow_run.parameters["policy_file"]), flow_run, state):
        flow_run_logger(flow_run, flow).warning(fault)


worker_flow = served_flow.with_options(
    on_completion=[_notify_from_worker],
    on_failure=[_notify_from_worker],
    on_crashed=[_notify_from_worker],
)
