"""Fires triggers, in the transaction that starts their runs. So a fire and the trigger's new state commit together.

No trigger is kept in memory. Whoever changes one sets its due time, and the engine reads those that are due.
"""

import logging
from dataclasses import replace

from sqlalchemy.exc import DBAPIError

from headrace.engine.batch import Batch
from headrace.engine.commands import StartRun, SubmitRun
from headrace.model.errors import HeadraceError, UnavailableError
from headrace.model.json import Json
from headrace.model.records import Run, RunType, Trigger
from headrace.model.states import LifeCycle, Result
from headrace.model.triggers import TIMED, JobTrigger, Kind
from headrace.rules.triggers import changes, continuous, firing, schedules, sql_condition
from headrace.store import jobs, principals, triggers

_log = logging.getLogger(__name__)

_TRIGGERS_PER_BATCH = 64
_RETRY_MS = 60_000
_RUN_TRIGGERS = {
    Kind.SCHEDULE: Trigger.PERIODIC,
    Kind.PERIODIC: Trigger.PERIODIC,
    Kind.CONTINUOUS: Trigger.CONTINUOUS,
    Kind.FILE_ARRIVAL: Trigger.FILE_ARRIVAL,
    Kind.TABLE_UPDATE: Trigger.TABLE,
    Kind.MODEL: Trigger.MODEL,
    Kind.JOB_COMPLETION: Trigger.JOB_COMPLETION,
}


def turn_triggers(batch: Batch, *, may_have_changed: bool) -> None:
    """`may_have_changed` if someone else may have set a due time since the last turn."""
    board = batch.board
    if board.local_only:
        return
    may_have_changed |= note_ended_runs(batch)
    if may_have_changed or (board.triggers_due is not None and board.triggers_due <= batch.step.now):
        _fire_due(batch)
        batch.fill_slots()
        note_ended_runs(batch)
        board.triggers_due = triggers.next_due_time(batch.connection)


def run_now(batch: Batch, command: StartRun) -> Run:
    """For a continuous job that is not paused, it is a restart."""
    job_triggers = [] if command.local else triggers.of_job(batch.connection, command.job_id)
    trigger = next((each for each in job_triggers if each.kind is Kind.CONTINUOUS), None)
    if trigger is None:
        return batch.start_job(command)
    if trigger.paused:
        return batch.start_job(replace(command, queue=True))
    earlier = batch.active_runs(command.job_id)
    run = batch.start_job(replace(command, queue=True, trigger=Trigger.CONTINUOUS_RESTART))
    batch.cancel_runs(earlier)
    trigger.failures, trigger.next_time = 0, None
    triggers.save(batch.connection, trigger)
    return run


def _fire_due(batch: Batch) -> None:
    now = batch.step.now
    for trigger in triggers.due(batch.connection, now, _TRIGGERS_PER_BATCH):
        try:
            _evaluate(batch, trigger)
        except (DBAPIError, UnavailableError):
            raise
        except Exception as error:
            _log.exception("trigger_failed", extra={"job_id": trigger.job_id})
            trigger.record("last_failed", now, f"Headrace could not evaluate this trigger: {error!r}")
            trigger.due_time = now + _RETRY_MS
        triggers.save(batch.connection, trigger)
        batch.follow_changes()


def note_ended_runs(batch: Batch) -> bool:
    """Says whether any trigger is due because of them."""
    touched = False
    while batch.ended_runs:
        _, run = batch.ended_runs.popitem(last=False)
        if run.run_type is RunType.STATEMENT and run.cause:
            touched |= _note_check(batch, run, run.cause["trigger_id"])
        elif run.run_type is RunType.JOB_RUN and run.job_id:
            touched |= _note_own_run(batch, run, run.job_id) | _note_upstream_run(batch, run, run.job_id)
    return touched


def _evaluate(batch: Batch, trigger: JobTrigger) -> None:
    now = batch.step.now
    if trigger.last_run_id and not trigger.last_run_end_time and trigger.last_run_id not in batch.board.runs:
        trigger.last_run_end_time = now
    wait = firing.wait_of(trigger, now, job_is_full=_is_full(batch, trigger))
    if wait is None and trigger.kind is Kind.SCHEDULE and not trigger.held:
        turn = schedules.turn_time(trigger, triggers.of_job(batch.connection, trigger.job_id), now)
        if turn > now:
            trigger.due_time = turn
            return
    if wait is None:
        cause = firing.take_fire(trigger, now)
        try:
            if "sql_condition" in trigger.entry and "sql_condition" not in cause:
                _begin_check(batch, trigger, cause)
            else:
                _start(batch, trigger, cause)
        except UnavailableError:
            raise
        except HeadraceError as refusal:
            _put_back(trigger, cause, f"No run was started: {refusal}", now)
        wait = firing.wait_of(trigger, now, job_is_full=_is_full(batch, trigger))
    trigger.due_time = wait.until if wait else now


def _is_full(batch: Batch, trigger: JobTrigger) -> bool:
    if trigger.kind in TIMED:
        return False
    gate = batch.board.gates.get(trigger.job_id)
    limit = batch.plan_of(jobs.load_job(batch.connection, trigger.job_id).snapshot).max_concurrent_runs
    return (len(gate.admitted) + len(gate.queued) if gate else 0) >= limit


def _start(batch: Batch, trigger: JobTrigger, cause: Json) -> None:
    command = StartRun(
        trigger.job_id,
        None,
        jobs.load_job(batch.connection, trigger.job_id).run_as,
        local=False,
        overrides={"job_parameters": given}
        if (given := trigger.entry.get("overrides", {}).get("job_parameters"))
        else {},
        serverless_retry=batch.board.capacity.serverless_retry,
        skip_unsupported=batch.board.capacity.skip_unsupported,
        # These have waited for room already, and what they stand for would be lost with a skipped run.
        queue=None if trigger.kind in (*TIMED, Kind.JOB_COMPLETION) else True,
        trigger=_RUN_TRIGGERS[trigger.kind],
        cause=cause,
    )
    run, now = batch.start_job(command), batch.step.now
    trigger.last_run_id, trigger.last_run_end_time = run.run_id, 0
    skipped = f" {run.status.message}" if run.status.life_cycle is LifeCycle.SKIPPED else ""
    trigger.record("last_triggered", now, firing.describe(trigger, cause) + skipped, run.run_id)


def _begin_check(batch: Batch, trigger: JobTrigger, cause: Json) -> None:
    name = jobs.load_job(batch.connection, trigger.job_id).run_as
    principals.check_can_act(batch.connection, name)
    command = SubmitRun(sql_condition.check_settings(trigger), name, name, False, RunType.STATEMENT)
    trigger.check_run_id = batch.submit(command, cause={"trigger_id": trigger.trigger_id}).run_id
    trigger.held = cause


def _put_back(trigger: JobTrigger, cause: Json, message: str, now: int) -> None:
    """A timed trigger has its next fire to try again with. Changes would be lost, so they are pending again."""
    trigger.record("last_failed", now, message)
    if trigger.kind not in TIMED:
        changes.put_back(trigger, cause)
        trigger.next_time = now + _RETRY_MS


def _note_check(batch: Batch, run: Run, trigger_id: int) -> bool:
    trigger, now = triggers.find(batch.connection, trigger_id), batch.step.now
    if trigger is None or trigger.check_run_id != run.run_id or trigger.held is None:
        return False
    cause, trigger.held, trigger.check_run_id = trigger.held, None, 0
    attempt = batch.board.runs[run.run_id].latest["condition"]
    try:
        if not attempt.status.succeeded:
            raise ValueError(batch.outputs.get(attempt.attempt_id, {}).get("error", attempt.status.message))
        if reason := sql_condition.judge(trigger, run.run_id, attempt.table):
            trigger.record("last_not_triggered", now, reason)
        else:
            trigger.held = cause | {"sql_condition": trigger.condition["statement_id"]}
    except ValueError as error:
        _put_back(trigger, cause, f"The SQL condition failed: {error}", now)
    trigger.due_time = now
    triggers.save(batch.connection, trigger)
    return True


def _note_own_run(batch: Batch, run: Run, job_id: int) -> bool:
    waiting = [trigger for trigger in triggers.of_job(batch.connection, job_id) if trigger.kind not in TIMED]
    for trigger in waiting:
        if trigger.last_run_id == run.run_id:
            trigger.last_run_end_time = trigger.last_run_end_time or run.end_time
        # A run that was skipped because the job was running says nothing of its health.
        if trigger.kind is Kind.CONTINUOUS and run.status.result is not Result.MAXIMUM_CONCURRENT_RUNS_REACHED:
            continuous.note_end(trigger, run, batch.board.capacity.backoff)
        trigger.due_time = batch.step.now
        triggers.save(batch.connection, trigger)
    return bool(waiting)


def _note_upstream_run(batch: Batch, run: Run, job_id: int) -> bool:
    followers = [] if run.local else triggers.following(batch.connection, job_id)
    for trigger in followers:
        changes.note_completion(trigger, run, batch.step.site.workspace_id, batch.step.now)
        triggers.save(batch.connection, trigger)
    return bool(followers)
