"""What someone who opens a run needs first: what failed and why, what it waits for, and what they can do."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from headrace.model.access import Guarded
from headrace.model.errors import NotFoundError, PermissionDeniedError
from headrace.model.records import Attempt, Run, RunType
from headrace.model.states import LifeCycle, Result
from headrace.rules.selection import can_be_repaired
from headrace.service import runs
from headrace.service.backend import Backend
from headrace.service.history import RunHistory
from headrace.service.outputs import stored_output
from headrace.store import jobs, permissions
from headrace.store.runs import active_rounds_of_job

_FAILURES_TOLD = 3


@dataclass(frozen=True)
class Failure:
    attempt: Attempt
    run: Run
    culprit: Attempt
    """In `run`: the attempt itself, or the one behind the failure of a For each or Run Job."""
    error: str
    trace: str


@dataclass(frozen=True)
class Report:
    failures: list[Failure]
    failure_count: int
    running_first: list[int]
    """For a queued run, the runs of its job that are in progress."""
    queued_ahead: int
    parent: Run | None
    """The run whose Run Job task started it, if the caller may see that."""
    job_exists: bool
    repairable: bool
    may_run: bool


def report(backend: Backend, history: RunHistory, round_number: int) -> Report:
    run, failed = history.run, _own_failures(history, history.standing(round_number).values())
    job_id, parent = run.job_id or 0, None
    with backend.database.read() as connection:
        job_exists = run.run_type is RunType.JOB_RUN and jobs.find_job(connection, job_id) is not None
        queued = run.status.life_cycle is LifeCycle.QUEUED
        active = active_rounds_of_job(connection, job_id) if queued else {}
    if run.parent_attempt_id:
        with suppress(NotFoundError, PermissionDeniedError):
            parent = runs.find_run(backend, run.parent_attempt_id)
    return Report(
        [_failure(backend, attempt, *_behind(backend, history, attempt)) for attempt in failed[:_FAILURES_TOLD]],
        len(failed),
        [run_id for run_id, each in active.items() if each.status.in_progress],
        sum(not each.status.in_progress and each.round_id < run.current.round_id for each in active.values()),
        parent,
        job_exists,
        is_repairable(backend, history),
        may_run(backend, run),
    )


def is_repairable(backend: Backend, history: RunHistory) -> bool:
    run = history.run
    with backend.database.read() as connection:
        has_settings = run.run_type is RunType.SUBMIT_RUN or jobs.find_job(connection, run.job_id or 0) is not None
    return has_settings and bool(history.attempts) and can_be_repaired(history.plan)


def may_run(backend: Backend, run: Run) -> bool:
    """Whether the caller may both cancel and repair it."""
    if run.job_id is None or run.local:
        return backend.caller.is_admin
    if backend.without_server:
        return backend.database.peers.is_served()
    with backend.database.read() as connection:
        return permissions.allows(connection, backend.caller, Guarded.JOB, "CAN_MANAGE_RUN", run.job_id)


def _own_failures(history: RunHistory, attempts: Iterable[Attempt]) -> list[Attempt]:
    failed = (
        each for each in map(history.last_try, attempts) if each.status.result in (Result.FAILED, Result.TIMEDOUT)
    )
    return sorted(failed, key=lambda each: each.end_time)


def _behind(backend: Backend, history: RunHistory, attempt: Attempt) -> tuple[Run, Attempt]:
    below = history.standing_iterations(attempt)
    inner = history
    if attempt.child_run_id:
        with suppress(NotFoundError, PermissionDeniedError):
            inner = runs.history_of(backend, attempt.child_run_id)
            below = list(inner.standing(0).values())
    causes = _own_failures(inner, below) if attempt.status.result is Result.FAILED else []
    return _behind(backend, inner, causes[0]) if causes else (history.run, attempt)


def _failure(backend: Backend, attempt: Attempt, run: Run, culprit: Attempt) -> Failure:
    output = stored_output(backend, culprit)
    return Failure(attempt, run, culprit, output.get("error") or culprit.status.message, output.get("error_trace", ""))
