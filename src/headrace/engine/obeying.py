"""What each command does. One that is refused raises HeadraceError, having changed nothing."""

from dataclasses import replace

from headrace.engine.batch import Batch
from headrace.engine.commands import Cancel, Command, JobChanged, RepairRun, StartBackfill, StartRun, SubmitRun
from headrace.engine.triggering import run_now
from headrace.model import limits, states
from headrace.model.errors import InvalidParameterError, InvalidStateError, NoServerError
from headrace.model.records import Round, RunType
from headrace.model.triggers import Kind
from headrace.rules import selection
from headrace.rules.live_run import LiveRun
from headrace.rules.overrides import check_overrides
from headrace.store import auto_repairs, jobs, principals, runs, triggers


def obey(batch: Batch, command: Command) -> int:
    match command:
        case StartRun() | SubmitRun():
            answer = _start_once(batch, command)
        case StartBackfill():
            answer = _backfill(batch, command)
        case RepairRun():
            answer = repair(batch, command)
        case Cancel():
            answer = _cancel(batch, command.run_id)
        case JobChanged():
            answer = command.job_id
            batch.follow_job(command.job_id)
    batch.follow_changes()
    return answer


def _start_once(batch: Batch, command: StartRun | SubmitRun) -> int:
    connection, token = batch.connection, command.idempotency_token
    if token and (earlier := runs.run_id_of_token(connection, token)):
        if earlier not in batch.board.runs and not runs.find_run(connection, earlier):
            raise InvalidStateError(f"The idempotency_token belongs to run {earlier}, which was deleted.")
        return earlier
    _check_within_reach(batch, local=command.local)
    run = run_now(batch, command) if isinstance(command, StartRun) else batch.submit(command)
    if token:
        runs.insert_token(connection, token, run.run_id, batch.step.now)
    return run.run_id


def _backfill(batch: Batch, command: StartBackfill) -> int:
    """Whatever could refuse or skip a later run is ruled out before the first is made."""
    _check_within_reach(batch, local=command.local)
    job = jobs.load_job(batch.connection, command.job_id)
    plan = batch.plan_of(command.snapshot or job.snapshot)
    for interval in command.intervals:
        selection.check_start(plan, interval["overrides"], [])
    if any(each.kind is Kind.CONTINUOUS and not each.paused for each in triggers.of_job(batch.connection, job.job_id)):
        raise InvalidStateError("The job is continuous, so a backfill would never get its turn. Pause it first.")
    if batch.plan_of(job.snapshot).max_concurrent_runs == 0:
        raise InvalidStateError("The job's max_concurrent_runs is 0, so every run would be skipped.")
    gate = batch.board.gates.get(job.job_id)
    if gate and len(gate.queued) + len(command.intervals) > limits.QUEUED_RUNS_PER_JOB:
        raise InvalidStateError(
            f"The job's queue holds {len(gate.queued)} of at most {limits.QUEUED_RUNS_PER_JOB} runs, "
            f"so it has no room for {len(command.intervals)} more."
        )
    shared = StartRun(
        job.job_id,
        command.snapshot,
        command.creator,
        command.local,
        serverless_retry=command.serverless_retry,
        skip_unsupported=command.skip_unsupported,
        origin=command.origin,
        queue=True,
    )
    return min(batch.start_job(replace(shared, **interval)).run_id for interval in command.intervals)


def repair(batch: Batch, command: RepairRun, *, automatic: bool = False) -> int:
    """An automatic one waits for its turn whatever the job says, and is also for a job of one task."""
    connection = batch.connection
    run = runs.load_run(connection, command.run_id)
    if run.run_id in batch.board.runs or not run.status.final:
        raise InvalidStateError(f"Run {run.run_id} is in progress, so it cannot be repaired.")
    _check_within_reach(batch, local=run.local)
    attempts = runs.attempts_of(connection, run.run_id)
    if not attempts:
        raise InvalidParameterError(f"Run {run.run_id} was skipped, so there is nothing to repair.")
    selection.check_latest_repair(run, command.latest_repair_id)
    job = jobs.load_job(connection, run.job_id or 0) if run.run_type is RunType.JOB_RUN else None
    if not run.local:
        principals.check_can_act(connection, (job or run).run_as)
    snapshot = command.snapshot or (job or run.current).snapshot
    plan = batch.plan_of(snapshot)
    before = LiveRun.of(run, batch.plan_of(run.current.snapshot), attempts)
    chosen = selection.repair_selection(
        before,
        plan,
        tasks=command.tasks,
        all_failed=command.all_failed,
        dependents=command.dependents,
        any_size=automatic,
    )
    check_overrides(plan, command.overrides)
    live = LiveRun.of(run, plan, attempts)
    verdict = batch.verdict(live, may_queue=plan.queues or automatic)
    if verdict.final:
        raise InvalidStateError(f"Run {run.run_id} cannot be repaired now. {verdict.message}")
    auto_repairs.call_off(connection, run.run_id)
    # Whoever may edit the job now must not gain the rights that it once ran with.
    run.run_as = job.run_as if job else run.run_as
    run.skip_unsupported |= command.skip_unsupported
    repair_id = batch.step.new_id()
    run.rounds.append(Round(len(run.rounds), repair_id, snapshot, command.overrides, batch.step.now, verdict))
    batch.begin(live, verdict, chosen, {*command.tasks, *selection.named_in(run.only)})
    return repair_id


def _cancel(batch: Batch, some_id: int) -> int:
    live = batch.board.runs.get(some_id) or batch.board.owners.get(some_id)
    if live is None:
        run, _ = runs.load_run_or_attempt(batch.connection, some_id)
        _check_within_reach(batch, local=run.local or run.status.final)
        auto_repairs.call_off(batch.connection, run.run_id)
        return run.run_id
    with batch.deciding(live) as progress:
        if some_id == live.run.run_id:
            progress.stop_run(states.CANCELED)
        else:
            progress.cancel(live.attempts[some_id])
    return live.run.run_id


def _check_within_reach(batch: Batch, *, local: bool) -> None:
    if batch.board.local_only and not local:
        raise NoServerError("Only the server can do that to one of its runs, and it is not running on this home.")
