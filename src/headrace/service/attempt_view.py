"""What an attempt's page needs beyond the history of its run, which the caller has been allowed to see."""

from collections.abc import Iterable
from contextlib import suppress

from headrace.model.errors import NotFoundError, PermissionDeniedError
from headrace.model.records import Attempt, Run
from headrace.service import runs
from headrace.service.backend import Backend
from headrace.service.history import RunHistory
from headrace.store.runs import output_of


def awaits_repair(history: RunHistory, attempt: Attempt) -> bool:
    if not (history.run.status.final and attempt.status.unsuccessful):
        return False
    keys = {attempt.task_key, history.attempt(attempt.loop_attempt_id or attempt.attempt_id).task_key}
    return any(history.latest[key].status.unsuccessful for key in keys & history.latest.keys())


def child_run(backend: Backend, attempt: Attempt) -> Run | None:
    """None also if it is deleted, or not for the caller to see."""
    with suppress(NotFoundError, PermissionDeniedError):
        return runs.find_run(backend, attempt.child_run_id) if attempt.child_run_id else None
    return None


def errors_of(backend: Backend, attempts: Iterable[Attempt]) -> dict[int, str]:
    with backend.database.read() as connection:
        return {
            each.attempt_id: output_of(connection, each.attempt_id).get("error", each.status.message)
            for each in attempts
            if each.status.unsuccessful
        }
