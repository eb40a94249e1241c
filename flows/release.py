"""The release flow: a policy goes in, and an audited release or a reason comes out."""

from datetime import UTC, datetime
from pathlib import Path

from prefect import flow

from hideflow import history
from hideflow.gate import Attempt, seek
from hideflow.mechanisms.guarantee import Guarantee
from hideflow.policy.file import Policy, load_policy
from hideflow.policy.protection import Budget
from hideflow.progress import progress
from hideflow.report.record import Origin, Record, Result
from hideflow.tasks.audit import audit
from hideflow.tasks.estimate import estimate
from hideflow.tasks.history import check_history
from hideflow.tasks.ingest import Ingested, ingest
from hideflow.tasks.publish import Candidate, RunResult, describe_release, publish, withhold
from hideflow.tasks.regime import choose_regime
from hideflow.tasks.release import release
from hideflow.tasks.solve import solve
from hideflow.tasks.stage import content_digest, discreet, tracking_cache_hits
from hideflow.tasks.validate import validate
from hideflow.workspace import Workspace


@flow(name="hideflow-release", persist_result=False)
@discreet
def release_flow(policy_file: Path, workspace_folder: Path, draft: bool = False) -> RunResult:
    """Prefect stores a flow's parameters, so these are paths: a policy can quote cells."""
    policy, workspace = load_policy(policy_file), Workspace(workspace_folder)
    waiting = "Waiting for another run in this workspace"
    with workspace.lock(lambda: progress.info(waiting)), tracking_cache_hits() as cached:
        return _run(workspace, policy, draft).model_copy(update={"cached": cached})


def _run(workspace: Workspace, policy: Policy, draft: bool) -> RunResult:
    ingested = ingest(workspace, policy).value
    snapshot, origin = ingested.snapshot, _origin(policy, ingested)
    if same := history.same_release(workspace, origin):
        return describe_release("unchanged", same, history.record_of(same), f".{policy.format}")

    validation = validate(workspace, snapshot, policy).value
    record = Record(
        created=datetime.now(UTC),
        source_sha256=ingested.source_sha256,
        origin=origin,
        validation=validation,
    )
    if not validation.success:
        record.obstacle = validation.message
        return withhold(workspace, record, None).value

    estimated = estimate(workspace, snapshot, policy).value
    regime = choose_regime(workspace, policy, ingested.rows).value
    record.obstacle = check_history(workspace, snapshot, policy, origin).value.obstacle
    if record.obstacle and not draft:
        return withhold(workspace, record, None).value

    def attempt(aim: Budget) -> Attempt[tuple[Candidate, Guarantee]]:
        solved = solve(workspace, snapshot, estimated, policy, aim).value
        file = release(workspace, snapshot, solved.mapping, policy).value
        audited = audit(workspace, snapshot, solved.mapping, file, policy).value
        candidate = Candidate(snapshot=snapshot, mapping=solved.mapping, file=file)
        return Attempt((candidate, solved.guarantee), solved.projected, audited)

    last, decisions = seek(attempt, policy.budget)
    candidate, guarantee = last.candidate
    record.result = Result(
        regime=regime, guarantee=guarantee, audit=last.audit, decisions=decisions
    )
    if decisions[-1].verdict != "pass":
        record.obstacle = decisions[-1].reason
        return withhold(workspace, record, None).value
    if draft:
        return withhold(workspace, record, candidate).value
    upcoming = workspace.releases(policy.name).upcoming()
    return publish(workspace, policy, record, candidate, upcoming).value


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
