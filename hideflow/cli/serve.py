"""`hideflow serve`."""

import json
import os
import signal
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hideflow.errors import InputError
from hideflow.flows.log import log_to_stderr
from hideflow.flows.runtime import Runtime, prefect_runtime, service_home
from hideflow.flows.webhook import webhook_url
from hideflow.policy.file import Policy, load_policy
from hideflow.policy.location import fixed_part, is_pattern, require_source, variable_of
from hideflow.progress import progress
from hideflow.sharing.whereabouts import require_same_workspace
from hideflow.workspace import Workspace, durable


def main(options: Namespace) -> int:
    policies = _load(options.policies)
    for file, policy in policies.items():
        require_same_workspace(file, policy.name, options.workspace)
    workspace = Workspace(options.workspace)
    log_to_stderr("%(asctime)s %(message)s")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)

    def refuse() -> None:
        raise InputError(f"{workspace.root} is being served. Give one `serve` all of its policies.")

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(durable.locked(service_home(workspace), refuse))
        progress.info("Starting")
        runtime = stack.enter_context(prefect_runtime(workspace, service=True))
        from hideflow.flows.service import Service

        runtime.wait_until_ready()
        service = Service(policies, workspace, runtime)
        connection = stack.enter_context(_connection_file(workspace, runtime))
        for policy in policies.values():
            progress.info("%s: runs %s", policy.name, ", and ".join(_occasions(policy)))
        if connection:
            progress.info("Prefect's UI is at %s", runtime.api_url.removesuffix("/api"))
            progress.info("Its credential is in %s", connection)
        progress.info("Serving. Ctrl-C stops.")
        if options.json:
            names = [policy.name for policy in policies.values()]
            ready = {"status": "serving", "policies": names, "connection": connection}
            print(json.dumps(ready, default=str), flush=True)
        service.run_forever()
    progress.info("Stopped")
    return 0


def _load(files: Sequence[Path]) -> dict[Path, Policy]:
    policies: dict[Path, Policy] = {}
    for file in files:
        try:
            policy = load_policy(file)
            _check(policy, file.absolute().parent)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        if any(policy.name == other.name for other in policies.values()):
            raise InputError(f"Two policies are named {policy.name!r}. Rename one of them.")
        policies[file.absolute()] = policy
    return policies


def _check(policy: Policy, folder: Path) -> None:
    if not (policy.schedule or policy.trigger):
        cause = f'path = "{os.path.relpath(policy.source, folder)}"'
        cause = 'event = "table.loaded"' if variable_of(policy.source) else cause
        raise InputError(
            'Nothing says when to run. Add [schedule] with cron = "0 6 * * *", '
            f"or [trigger] with {cause}."
        )
    watched = policy.trigger and policy.trigger.path
    if watched and not os.access(fixed_part(watched) if is_pattern(watched) else watched, os.R_OK):
        raise InputError(
            f"[trigger] path {watched} is missing or unreadable. Create or correct it."
        )
    if not (watched and policy.source.is_relative_to(watched)):  # else it may be yet to arrive
        require_source(policy.source)
    if policy.notify:
        webhook_url(policy.notify)


def _occasions(policy: Policy) -> Iterator[str]:
    if policy.schedule:
        yield f"at {policy.schedule.cron} ({policy.schedule.timezone})"
    if policy.trigger and policy.trigger.path:
        yield f"when {policy.trigger.path} changes"
    if policy.trigger and policy.trigger.event:
        yield f"on the event {policy.trigger.event}"


@contextmanager
def _connection_file(workspace: Workspace, runtime: Runtime) -> Iterator[Path | None]:
    """What a shell needs to reach the service's own server, if it has one."""
    file = service_home(workspace) / "connection.env"
    if runtime.server:
        names = ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "DO_NOT_TRACK")
        durable.write(file, "".join(f"export {n}={os.environ[n]}\n" for n in names).encode())
    try:
        yield file if runtime.server else None
    finally:
        file.unlink(missing_ok=True)
