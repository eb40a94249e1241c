"""`hideflow run`."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hideflow.cli.closing import close
from hideflow.cli.progress import showing_progress
from hideflow.errors import HideflowError
from hideflow.flows.runtime import given_server, prefect_runtime
from hideflow.garbage import without_collection
from hideflow.policy.file import load_policy
from hideflow.policy.location import require_source
from hideflow.progress import progress
from hideflow.sharing.whereabouts import require_same_workspace
from hideflow.tasks.validator import validating_apart
from hideflow.trail.chain import Trail
from hideflow.trail.run import record_false_start
from hideflow.workspace import Workspace
from hideflow.workspace.folder import exists, locate

FULL_DISK_BYTES = 1 << 20
NEW_WORKSPACE = (
    "Starting a new workspace in %s. It knows of no earlier release: if these people were "
    "released before, stop, and give that workspace with --workspace."
)


def main(options: Namespace) -> int:
    return run(options.policy, options.workspace, draft=options.draft, as_json=options.json)


def run(policy_file: Path, folder: Path | None, *, draft: bool, as_json: bool) -> int:
    with showing_progress(), ExitStack() as stack:
        try:
            policy = load_policy(policy_file)  # before a server is started for nothing
            require_source(policy.source)
            require_same_workspace(policy_file, policy.name, folder)
            if not exists(folder):
                progress.info(NEW_WORKSPACE, locate(folder))
            workspace = Workspace(folder)
            Trail(workspace).signing_key()
            # Without a given server, the second core is busy starting one.
            if given_server() and "great_expectations" not in sys.modules:
                stack.enter_context(validating_apart())
            runtime = stack.enter_context(prefect_runtime(workspace))
            with without_collection(for_good=True):
                from hideflow.flows.release import release_flow
                from hideflow.flows.warm_up import warm_up

                if runtime.server:
                    warm_up()
            runtime.wait_until_ready()
        except HideflowError as error:
            record_false_start(folder, policy_file, error)
            raise
        with _explaining_prefect(workspace):
            result = release_flow(policy_file.absolute(), workspace.root, draft)
    return close(result, folder, as_json=as_json, policy_file=policy_file)


@contextmanager
def _explaining_prefect(workspace: Workspace) -> Iterator[None]:
    """When its server cannot record how a flow ended, Prefect raises that in the flow's place."""
    try:
        yield
    except HideflowError:
        raise
    except Exception as error:
        fault = f"The Prefect server failed ({type(error).__name__})."
        if shutil.disk_usage(workspace.root).free < FULL_DISK_BYTES:
            fault = f"No space left on the disk of {workspace.root}. Free some."
        raise HideflowError(f"{fault} Running again completes what this run left.") from None
