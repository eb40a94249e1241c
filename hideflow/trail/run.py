"""One run's entry, from the moment that it takes the lock to however it ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hideflow.errors import HideflowError
from hideflow.policy.file import load_policy
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Artifact, Entry
from hideflow.trail.versions import versions
from hideflow.workspace import Ref, Workspace, durable
from hideflow.workspace.folder import exists

UNFINISHED = "The run was killed, or could not write its entry. It published nothing."


class Run:
    def __init__(self, trail: Trail, on_end: Callable[[Entry], None] | None) -> None:
        self.trail, self.workspace, self._on_end = trail, trail.workspace, on_end
        number = max(trail.numbers(), default=0) + 1
        self.entry = Entry(kind="failed", number=number, reason=UNFINISHED, versions=versions())

    def note(self, name: str, sha256: str, *parents: str) -> None:
        """Record a file that may come and go, such as a cached one."""
        self.entry.add(Artifact(name=name, sha256=sha256, parents=list(parents)))

    def keep(self, name: str, file: Path | Ref, *parents: str, at: Path | None = None) -> None:
        """Record a file that `verify` must find from now on."""
        file = self.workspace.store.path(file) if isinstance(file, Ref) else file
        self.entry.add(self.trail.artifact(name, file, *parents, at=at))

    def save(self) -> None:
        """What is known so far reaches the trail even if this process is killed."""
        durable.write(self.trail.running, self.entry.model_dump_json().encode())

    def end(self, kind: str, reason: str | None, release: str | None = None) -> Entry:
        ended = self.entry.model_copy(update={"kind": kind, "reason": reason, "release": release})
        self.trail.append(ended)
        self.trail.running.unlink(missing_ok=True)
        if self._on_end:
            self._on_end(ended)
        return ended

    def fail(self, error: BaseException) -> None:
        if self.trail.file(self.entry.number).exists():
            return  # Its entry is written, and the next run completes what that promises.
        # Only hideflow's own messages are known to quote no cell.
        known = isinstance(error, HideflowError)
        self.entry.reason = str(error) if known else f"Stopped by {type(error).__name__}."
        outputs = ("releases/", "steward/")
        self.entry.artifacts = [
            a for a in self.entry.artifacts if not (a.path or "").startswith(outputs)
        ]
        with suppress(OSError):  # On a full disk, the next run appends what `save` left.
            self.end("failed", self.entry.reason)


@contextmanager
def recording(workspace: Workspace, on_end: Callable[[Entry], None] | None = None) -> Iterator[Run]:
    """Lock the workspace for a run, which must call `end` or raise."""
    trail = Trail(workspace)
    with trail.writing():
        run = Run(trail, on_end)
        try:
            run.save()
            yield run
        except BaseException as error:
            run.fail(error)
            raise


def record_false_start(folder: Path | None, policy_file: Path, error: HideflowError) -> None:
    """Record a run that failed before its flow began, if there is a workspace to record it in."""
    if not exists(folder):
        return
    # Whatever stops the entry, such as a missing signing key, must not hide the first error.
    with suppress(HideflowError, OSError), recording(Workspace(folder, reading=True)) as run:
        with suppress(HideflowError):
            run.entry.name = load_policy(policy_file).name
        run.fail(error)
