"""SQL statements. Each is a run of one task that belongs to no job, so it is timed, cancelled and isolated as one."""

from dataclasses import dataclass
from enum import StrEnum

from headrace.engine.commands import Cancel, SubmitRun
from headrace.model import limits
from headrace.model.errors import InvalidParameterError, InvalidStateError, NotFoundError, PermissionDeniedError
from headrace.model.json import Json
from headrace.model.plan import STATEMENT
from headrace.model.records import Run, RunType
from headrace.service.backend import Backend
from headrace.service.calls import remote
from headrace.store import runs, statements

_FORGOTTEN_AT_ONCE = 50


class State(StrEnum):
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    CANCELED = "CANCELED"

    @property
    def final(self) -> bool:
        return self not in (State.PENDING, State.RUNNING)


@dataclass(frozen=True)
class StatementResult:
    state: State
    table: Json | None = None
    error: str | None = None


@remote
def start_statement(backend: Backend, text: str) -> int:
    """For `headrace sql`, whose values come back as JSON."""
    return _start(backend, {"text": text})


def execute_statement(backend: Backend, text: str, request: Json, warehouse_id: str = "") -> int:
    """For the API, whose values come back as strings. `request` is as in a Launch."""
    return _start(backend, {"text": text, "request": request, "warehouse_id": warehouse_id})


def result_of(backend: Backend, run_id: int) -> StatementResult:
    run = _statement(backend, run_id)
    with backend.database.read() as connection:
        # One that the workspace had no room for has no attempt.
        attempt = next(iter(runs.attempts_of(connection, run_id)), None)
        output = runs.output_of(connection, attempt.attempt_id) if attempt else {}
    if not run.status.final:
        return StatementResult(State.RUNNING if attempt and attempt.start_time else State.PENDING)
    # A cancel that came too late has undone nothing.
    if attempt and attempt.status.succeeded:
        return StatementResult(State.SUCCEEDED, attempt.table)
    error = output.get("error") or (attempt or run).status.message
    return StatementResult(State.CANCELED if run.status.canceled else State.FAILED, error=error)


def cancel_statement(backend: Backend, run_id: int) -> None:
    backend.ask_engine(Cancel(_statement(backend, run_id).run_id))


@remote
def take_result(backend: Backend, run_id: int) -> StatementResult:
    """Of a statement that has ended. Nothing of it stays."""
    result = result_of(backend, run_id)
    if not result.state.final:
        raise InvalidStateError(f"Statement {run_id} has not ended.")
    _forget(backend, [run_id])
    forget_old_statements(backend)
    return result


def forget_old_statements(backend: Backend) -> None:
    while True:
        with backend.database.read() as connection:
            old = statements.ended_before(connection, backend.clock() - limits.STATEMENT_KEPT_MS, _FORGOTTEN_AT_ONCE)
        if not old:
            return
        _forget(backend, old)


def no_such_statement(statement_id: object) -> NotFoundError:
    return NotFoundError(f"The statement {statement_id} does not exist. A statement is kept for an hour after its end.")


def _start(backend: Backend, body: Json) -> int:
    if not body["text"].strip():
        raise InvalidParameterError("The statement is empty.")
    caller, settings = backend.caller, {"name": "SQL", "tasks": [{"task_key": "statement", STATEMENT: body}]}
    return backend.ask_engine(SubmitRun(settings, caller.name, caller.name, caller.local, RunType.STATEMENT))


def _statement(backend: Backend, run_id: int) -> Run:
    with backend.database.read() as connection:
        run = runs.find_run(connection, run_id)
    if run is None or run.run_type is not RunType.STATEMENT:
        raise no_such_statement(run_id)
    if not backend.caller.is_admin and backend.caller.name != run.creator:
        raise PermissionDeniedError(f"User {backend.caller.name} did not start the statement {run_id}.")
    return run


def _forget(backend: Backend, run_ids: list[int]) -> None:
    attempt_ids = []
    with backend.database.write() as connection:
        for run in filter(None, [runs.find_run(connection, run_id) for run_id in run_ids]):
            attempt_ids += statements.attempt_ids(connection, run.run_id)
            runs.delete_run(connection, run)
    for attempt_id in attempt_ids:
        backend.home.log_file(attempt_id).unlink(missing_ok=True)
