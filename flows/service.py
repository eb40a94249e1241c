"""Serving policies as Prefect deployments: one run at a time, each in a process of its own.

Prefect's own runner starts every queued run, and cannot hold one back. A release reads the source
as it then is, so here one run stands for all that are due, and it waits for a whole file.
"""

import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn, cast
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import (
    DeploymentFilter,
    FlowFilter,
    FlowRunFilter,
    TaskRunFilter,
)
from prefect.client.schemas.objects import FlowRun, State
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.states import Cancelled, Crashed, Pending
from prefect.types.entrypoint import EntrypointType

from hideflow.errors import HideflowError
from hideflow.flows.runtime import Runtime, service_home
from hideflow.flows.unattended import FLOW_NAME, notify, served_flow
from hideflow.flows.watch import Watch
from hideflow.policy.file import Policy
from hideflow.policy.location import is_database
from hideflow.policy.serving import SETTLE_SECONDS
from hideflow.progress import progress
from hideflow.workspace import Workspace

POLL_SECONDS = 2


class Served:
    """A policy, its deployment, and the files that it waits on."""

    def __init__(self, file: Path, policy: Policy, workspace: Workspace) -> None:
        self.policy, trigger = policy, policy.trigger
        self.parameters = {"policy_file": str(file), "workspace_folder": str(workspace.root)}
        settle = trigger.settle_seconds if trigger else SETTLE_SECONDS
        # A database is read in one transaction, so there is no writer to wait for.
        files = None if is_database(policy.source) else policy.source
        self.source = Watch(files, settle, workspace.root)
        self.watches = [self.source]
        self.trigger = None
        if trigger and trigger.path:
            self.trigger = Watch(trigger.path, settle, workspace.root)
            self.watches.append(self.trigger)
        self.is_held = False

    def deploy(self) -> UUID:
        schedule, event = self.policy.schedule, self.policy.trigger and self.policy.trigger.event
        deployment = RunnerDeployment.from_flow(
            served_flow,
            name=self.policy.name,
            parameters=self.parameters,
            schedules=[Cron(schedule.cron, timezone=schedule.timezone)] if schedule else [],
            triggers=[DeploymentEventTrigger(expect={event})] if event else [],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        return cast(UUID, deployment.apply())

    def is_settled(self) -> bool:
        now = time.monotonic()
        return all(watch.is_settled(now) for watch in self.watches)


class Service:
    def __init__(
        self, policies: Mapping[Path, Policy], workspace: Workspace, runtime: Runtime
    ) -> None:
        self._home, self._runtime = service_home(workspace), runtime
        self._client: SyncPrefectClient = get_client(sync_client=True).__enter__()
        served = [Served(file, policy, workspace) for file, policy in policies.items()]
        self._served = {each.deploy(): each for each in served}
        if runtime.server:  # Left alone, these would queue runs for ever.
            flows = FlowFilter.model_validate({"name": {"any_": [FLOW_NAME]}})
            for deployment in self._client.read_deployments(flow_filter=flows):
                if deployment.id not in self._served:
                    self._client.delete_deployment(deployment.id)

    def run_forever(self) -> NoReturn:
        in_contact = False
        while True:
            if self._runtime.server and self._runtime.server.poll() is not None:
                raise HideflowError(f"The Prefect server stopped. See {self._runtime.server_log}.")
            try:
                if not in_contact:
                    self._repeat_abandoned_runs()
                in_contact = True
                self._poll()
            except ObjectNotFound:
                raise HideflowError(
                    "A deployment was deleted. Serve again to restore it."
                ) from None
            except httpx.HTTPError as error:
                if in_contact:
                    progress.warning("Waiting for the Prefect server (%s)", type(error).__name__)
                in_contact = False
            time.sleep(POLL_SECONDS)

    def _poll(self) -> None:
        for deployment, served in self._served.items():
            self._look()
            if served.trigger and served.trigger.has_news() and served.is_settled():
                self._client.create_flow_run_from_deployment(deployment)
                served.trigger.acknowledge()
            if not (due := self._due(deployment)):
                continue
            if served.is_settled():
                served.is_held = False
                for merged in due[1:]:
                    self._set(merged, Cancelled(name="Merged", message=f"Into {due[0].name}."))
                self._run(served, due[0])
            elif not served.is_held:
                served.is_held = True
                progress.info("%s: waiting for its files to settle", served.policy.name)

    def _look(self) -> None:
        for served in self._served.values():
            for watch in served.watches:
                watch.look(time.monotonic())

    def _due(self, deployment: UUID) -> list[FlowRun]:
        due: list[FlowRun] = []
        now = datetime.now(UTC)
        for queued in self._client.get_scheduled_flow_runs_for_deployments([deployment], now):
            run = FlowRun.model_validate(queued.model_dump())
            if run.parameters == self._served[deployment].parameters:
                due.append(run)
            else:  # Access to the server must not be a way to release some other table.
                self._set(run, Cancelled(message="A served run keeps its deployment's parameters."))
        return due

    def _run(self, served: Served, run: FlowRun) -> None:
        progress.info("%s: started", served.policy.name)
        self._set(run, Pending())
        try:
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "hideflow.flows.served_run", str(run.id)],
                stdin=subprocess.PIPE,
                stdout=sys.stderr,
                cwd=self._home,
                start_new_session=True,
            ) as process:
                try:
                    is_overtaken = self._follow(process, served, run)
                finally:
                    process.communicate()
        except KeyboardInterrupt:
            with suppress(httpx.HTTPError):  # The next start finds it abandoned.
                self._repeat(run)
            raise
        state = self._state(run)
        if is_overtaken and not state.is_completed():
            message = "Its source changed before it was read. The run is repeated."
            state = self._set(run, Cancelled(message=message))
            self._queue_again(run)
        elif state.is_cancelling():
            state = self._set(run, Cancelled())
        elif not state.is_final():
            state = self._set(run, Crashed(message=f"It ended with code {process.returncode}."))
        self._report(served, run, state)

    def _follow(self, process: subprocess.Popen[bytes], served: Served, run: FlowRun) -> bool:
        """Wait for the run to end, or to be cancelled. Give up, and return True, if a writer
        gets to the source first, as the run could then read half a file."""
        settled_at, is_safe = served.source.changed_at, False
        while process.poll() is None:
            has_read = is_safe
            with suppress(httpx.HTTPError):  # The run may outlast an outage.
                if self._state(run).is_cancelling():
                    break
                has_read = is_safe or self._has_read_source(run)
            self._look()
            if not is_safe and served.source.changed_at != settled_at:
                return True
            is_safe = has_read
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS / 2)
        return False

    def _has_read_source(self, run: FlowRun) -> bool:
        ingested = {"name": {"like_": "ingest"}, "state": {"type": {"any_": ["COMPLETED"]}}}
        tasks = TaskRunFilter.model_validate({**ingested, "flow_run_id": {"any_": [run.id]}})
        return bool(self._client.read_task_runs(task_run_filter=tasks))

    def _repeat_abandoned_runs(self) -> None:
        """Those that were under way when the service was killed, or lost its server."""
        under_way = {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
        for deployment, served in self._served.items():
            for run in self._client.read_flow_runs(
                deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment]}}),
                flow_run_filter=FlowRunFilter.model_validate(under_way),
            ):
                self._report(served, run, self._repeat(run))

    def _repeat(self, run: FlowRun) -> State[Any]:
        state = self._state(run)
        if not state.is_final():
            state = self._set(run, Crashed(message="The service stopped. The run is repeated."))
        if not state.is_completed():
            self._queue_again(run)
        return state

    def _queue_again(self, run: FlowRun) -> None:
        self._client.create_flow_run_from_deployment(cast(UUID, run.deployment_id))

    def _report(self, served: Served, run: FlowRun, state: State[Any]) -> None:
        progress.info("%s: %s. %s", served.policy.name, state.name, state.message or "")
        if fault := notify(served.policy, run, state):
            progress.warning(fault)

    def _state(self, run: FlowRun) -> State[Any]:
        try:
            return self._client.read_flow_run(run.id).state or Pending()
        except ObjectNotFound:
            return Cancelled(message="The run was deleted.")

    def _set(self, run: FlowRun, state: State[Any]) -> State[Any]:
        with suppress(ObjectNotFound):
            self._client.set_flow_run_state(run.id, state, force=True)
        return state
