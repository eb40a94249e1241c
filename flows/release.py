"""The release flow: a policy goes in, and an audited release or a reason comes out."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from prefect import flow

from hideflow import history
from hideflow.gate import Attempt, Decision, seek
from hideflow.mechanisms.guarantee import Guarantee
from hideflow.policy.file import Policy, load_policy
from hideflow.policy.protection import Budget
from hideflow.report.record import Origin, Record, Result
from hideflow.tasks.announce import announce
from hideflow.tasks.audit import audit
from hideflow.tasks.estimate import estimate
from hideflow.tasks.history import check_history
from hideflow.tasks.ingest import Ingested, ingest
from hideflow.tasks.publish import Candidate, RunResult, describe_release, publish, withhold
from hideflow.tasks.record import record_end
from hideflow.tasks.regime import choose_regime
from hideflow.tasks.release import release
from hideflow.tasks.solve import solve
from hideflow.tasks.stage import content_digest, discreet, tracking_cache_hits
from hideflow.tasks.validate import validate
from hideflow.trail.policy import record_policy
from hideflow.trail.run import Run, recording
from hideflow.trail.upkeep import prune
from hideflow.workspace import Ref, Workspace


@flow(name="hideflow-release", persist_result=False)
@discreet
def release_flow(policy_file: Path, workspace_folder: Path, draft: bool = False) -> RunResult:
    """Prefect stores a flow's parameters, so these are paths: a policy can quote cells."""
    with recording(Workspace(workspace_folder), announce) as run, tracking_cache_hits() as cached:
        result, record = _run(run, load_policy(policy_file), draft)
        entry = record_end(run, result, record)
        with suppress(OSError):  # The run is done, and the next one prunes what this could not.
            prune(run.trail)
    return result.model_copy(update={"cached": cached, "entry": entry.number})


@discreet
def _run(run: Run, policy: Policy, draft: bool) -> tuple[RunResult, Record | None]:
    workspace = run.workspace
    record_policy(run, policy)
    run.save()
    ingested = ingest(workspace, policy).value
    snapshot, origin = ingested.snapshot, _origin(policy, ingested)
    run.note("source", ingested.source_sha256)
    run.keep("snapshot", snapshot, "source", "policy")
    run.save()
    if same := history.same_release(workspace, origin):
        earlier = history.record_of(same)
        return describe_release("unchanged", same, earlier, f".{policy.format}"), None

    validation = validate(workspace, snapshot, policy).value
    record = Record(
        created=datetime.now(UTC),
        source_sha256=ingested.source_sha256,
        origin=origin,
        validation=validation,
    )
    if not validation.success:
        record.obstacle = validation.message
        return withhold(workspace, record, None).value, record

    regime = choose_regime(workspace, policy, ingested.rows).value
    record.obstacle = check_history(workspace, snapshot, policy, origin).value.obstacle
    if record.obstacle and not draft:
        return withhold(workspace, record, None).value, record

    last, decisions = build(workspace, snapshot, policy, run.note)
    candidate, guarantee = last.candidate
    record.result = Result(
        regime=regime, guarantee=guarantee, audit=last.audit, decisions=decisions
    )
    if decisions[-1].verdict != "pass":
        record.obstacle = decisions[-1].reason
        return withhold(workspace, record, None).value, record
    if draft:
        return withhold(workspace, record, candidate).value, record
    upcoming = workspace.releases(policy.name).upcoming()
    return publish(workspace, policy, record, candidate, upcoming).value, record


def build(
    workspace: Workspace, snapshot: Ref, policy: Policy, note: Callable[..., None]
) -> tuple[Attempt[tuple[Candidate, Guarantee]], list[Decision]]:
    """From a snapshot to an audited candidate. `note` gets each file's name, digest and parents."""
    estimated = estimate(workspace, snapshot, policy).value
    note("estimate", estimated.sha256, "snapshot", "policy")

    def attempt(aim: Budget) -> Attempt[tuple[Candidate, Guarantee]]:
        solved = solve(workspace, snapshot, estimated, policy, aim).value
        file = release(workspace, snapshot, solved.mapping, policy).value
        audited = audit(workspace, snapshot, solved.mapping, file, policy).value
        note("mapping", solved.mapping.sha256, "estimate", "policy")
        note("candidate", file.sha256, "snapshot", "mapping")
        candidate = Candidate(snapshot=snapshot, mapping=solved.mapping, file=file)
        return Attempt((candidate, solved.guarantee), solved.projected, audited)

    return seek(attempt, policy.budget)


def _origin(policy: Policy, ingested: Ingested) -> Origin:
    return Origin(
        name=policy.name,
        inputs_sha256=content_digest(
            [ingested.snapshot, policy], ignore={"source", "read", "drop"}
        ),
        id=policy.id,
        private=policy.private,
        released=sorted([*policy.public, *policy.keep]),
        budget=policy.budget,
    )
