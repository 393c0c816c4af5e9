"""Starting, repairing, cancelling, deleting and reading runs."""

import time
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from headrace.engine.commands import Cancel, RepairRun, StartRun, SubmitRun
from headrace.model.access import Caller
from headrace.model.errors import InvalidParameterError, InvalidStateError, NotFoundError, PermissionDeniedError
from headrace.model.json import Json
from headrace.model.records import Attempt, Job, Run, RunType
from headrace.model.states import LifeCycle
from headrace.rules import job_edits
from headrace.service import destinations, job_access
from headrace.service.access import require_admin, require_on_job
from headrace.service.backend import Backend
from headrace.service.calls import remote, remote_and_repeatable
from headrace.service.history import RunHistory
from headrace.service.jobs import check_creation_rate
from headrace.service.plans import plan_of
from headrace.store import jobs, principals, run_search, runs, used_commits
from headrace.store.pages import EVERY_ROW, Window
from headrace.store.run_search import RunFilter


@remote
def start_run(
    backend: Backend,
    job_id: int,
    *,
    overrides: Json,
    only: Sequence[str] = (),
    queue: bool | None = None,
    idempotency_token: str | None = None,
    origin: Json | None = None,
    snapshot: str | None = None,
    skip_unsupported: bool = False,
    values: Json | None = None,
    failing: Sequence[str] = (),
) -> int:
    """With `snapshot` it runs those settings, even if another command has saved newer ones since."""
    caller = backend.caller
    check_choice_of_snapshot(caller, snapshot)
    overrides = job_edits.checked_overrides(overrides)
    with backend.database.read() as connection:
        require_on_job(connection, caller, "CAN_MANAGE_RUN", job_id)
        job = jobs.load_job(connection, job_id)
        local = runs_locally(backend, job)
    command = StartRun(
        job_id,
        snapshot,
        caller.name,
        local,
        overrides=overrides,
        only=list(only),
        serverless_retry=backend.serverless_retry,
        skip_unsupported=skip_unsupported or backend.skip_unsupported,
        origin=origin,
        queue=queue,
        values=values or {},
        failing=list(failing),
        idempotency_token=idempotency_token,
    )
    return backend.ask_engine(command)


def runs_locally(backend: Backend, job: Job) -> bool:
    """A local run has the rights of the home's owner, so a server's job gets one only if it runs as them anyway."""
    if not backend.caller.local:
        return False
    own = backend.without_server and job.run_as == backend.caller.name
    return job.local or (own and not backend.database.peers.is_served())


def has_an_engine_for(backend: Backend, job: Job) -> bool:
    return not backend.without_server or runs_locally(backend, job) or backend.database.peers.is_served()


def submit_run(backend: Backend, given: Json, access_list: Sequence[Json], idempotency_token: str | None) -> int:
    caller, settings = backend.caller, job_edits.checked(given)
    with (backend.database.write if caller.local else backend.database.read)() as connection:
        if not (idempotency_token and runs.run_id_of_token(connection, idempotency_token)):
            check_creation_rate(connection, backend)
            if not caller.local:
                destinations.check_named_in(connection, settings)
        levels = job_access.first_levels(connection, caller, access_list)
        run_as = job_access.run_identity(connection, caller, settings, owner=job_access.owner_in(levels).name)
        principals.check_can_act(connection, run_as)
    command = SubmitRun(
        settings,
        caller.name,
        run_as,
        caller.local,
        levels={principal.name: level for principal, level in levels.items()},
        serverless_retry=backend.serverless_retry,
        skip_unsupported=backend.skip_unsupported,
        idempotency_token=idempotency_token,
    )
    return backend.ask_engine(command)


@remote
def repair_run(backend: Backend, repair: RepairRun) -> int:
    check_choice_of_snapshot(backend.caller, repair.snapshot)
    with backend.database.read() as connection:
        run = _load_job_run(connection, backend.caller, "CAN_MANAGE_RUN", repair.run_id)
        if run.local:
            # Its tasks have the rights of the home's owner.
            require_admin(backend.caller, "repair a run that `headrace run` started")
    overrides, skip = job_edits.checked_overrides(repair.overrides), repair.skip_unsupported or backend.skip_unsupported
    return backend.ask_engine(replace(repair, overrides=overrides, skip_unsupported=skip))


@remote_and_repeatable
def cancel(backend: Backend, run_or_attempt_id: int) -> None:
    with backend.database.read() as connection:
        _load(connection, backend.caller, "CAN_MANAGE_RUN", run_or_attempt_id)
    backend.ask_engine(Cancel(run_or_attempt_id))


def cancel_all(backend: Backend, job_id: int | None, *, only_queued: bool) -> None:
    with backend.database.read() as connection:
        if job_id is not None:
            require_on_job(connection, backend.caller, "CAN_MANAGE_RUN", job_id)
            jobs.load_job(connection, job_id)
        elif only_queued:
            require_admin(backend.caller, "cancel the queued runs of every job")
        else:
            raise InvalidParameterError("Give job_id, all_queued_runs, or both.")
        active = run_search.list_runs(connection, backend.caller, EVERY_ROW, RunFilter(job_id, active=True))
    queued = [run for run in active if run.status.life_cycle is LifeCycle.QUEUED]
    # The queue goes first, or each cancel would let another run start.
    for run in queued if only_queued else [*queued, *(run for run in active if run.status.in_progress)]:
        backend.ask_engine(Cancel(run.run_id))


def delete_run(backend: Backend, run_id: int) -> None:
    # Here, because every command imports this module.
    from headrace.service.retention import PAUSE_SECONDS, clear_away
    from headrace.store import retention

    with backend.database.write() as connection:
        run = _load_job_run(connection, backend.caller, "CAN_MANAGE", run_id)
        if not run.status.final:
            raise InvalidStateError(f"Run {run_id} is active, so it cannot be deleted.")
        retention.delete_runs(connection, [run_id])
        jobs.delete_snapshots_if_unused(connection, {each.snapshot for each in run.rounds})
    for _ in clear_away(backend, [run_id]):
        time.sleep(PAUSE_SECONDS)


def find_run(backend: Backend, run_or_attempt_id: int) -> Run:
    with backend.database.read() as connection:
        return _load(connection, backend.caller, "CAN_VIEW", run_or_attempt_id)[0]


def find_attempt(backend: Backend, attempt_id: int) -> Attempt:
    with backend.database.read() as connection:
        _, attempt = _load(connection, backend.caller, "CAN_VIEW", attempt_id)
    if attempt is None:
        raise NotFoundError(f"Run {attempt_id} is not a task run.")
    return attempt


def history_of(backend: Backend, run_or_attempt_id: int) -> RunHistory:
    with backend.database.read() as connection:
        run, _ = _load(connection, backend.caller, "CAN_VIEW", run_or_attempt_id)
        return _history(connection, run)


def list_runs(backend: Backend, window: Window, wanted: RunFilter) -> list[Run]:
    with backend.database.read() as connection:
        if wanted.job_id is not None:
            require_on_job(connection, backend.caller, "CAN_VIEW", wanted.job_id)
        found = run_search.list_runs(connection, backend.caller, window, wanted)
        if not found and wanted.job_id is not None:
            jobs.load_job(connection, wanted.job_id)
        return found


def _history(connection: Connection, run: Run) -> RunHistory:
    plans = [plan_of(connection, each.snapshot) for each in run.rounds]
    commits = (
        used_commits.of_run(connection, run.run_id) if any("git_source" in each.settings for each in plans) else {}
    )
    return RunHistory(run, runs.attempts_of(connection, run.run_id), plans, commits)


def _load(connection: Connection, caller: Caller, level: str, some_id: int) -> tuple[Run, Attempt | None]:
    run, attempt = runs.load_run_or_attempt(connection, some_id)
    if run.job_id is not None:
        require_on_job(connection, caller, level, run.job_id)
    elif not caller.is_admin and caller.name != run.creator:
        raise PermissionDeniedError(f"User {caller.name} did not start run {some_id}.")
    return run, attempt


def _load_job_run(connection: Connection, caller: Caller, level: str, run_id: int) -> Run:
    run, attempt = _load(connection, caller, level, run_id)
    if attempt:
        raise InvalidParameterError(f"{run_id} is not a run of a job. It is a task run of run {run.run_id}.")
    if run.run_type is RunType.STATEMENT:
        raise InvalidParameterError(f"{run_id} is not a run of a job. It is a SQL statement.")
    return run


def check_choice_of_snapshot(caller: Caller, snapshot: str | None) -> None:
    if snapshot and not caller.local:
        raise PermissionDeniedError("Only a command on the home can run a job with other settings than its own.")
