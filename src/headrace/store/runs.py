"""Runs, their rounds, attempts and outputs."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, Executable, bindparam, select

from headrace.model.errors import NotFoundError
from headrace.model.json import Json
from headrace.model.records import Attempt, Round, Run
from headrace.store import rows
from headrace.store.jobs import delete_snapshots_if_unused
from headrace.store.tables import attempts, idempotency_tokens, outputs, rounds, runs, workspace

_INSERT_RUN = runs.insert()
_INSERT_ROUND = rounds.insert()
_INSERT_ATTEMPT = attempts.insert()
_INSERT_OUTPUT = outputs.insert()
_UPDATE_RUN = runs.update().where(runs.c.run_id == bindparam("id"))
_UPDATE_ROUND = rounds.update().where(rounds.c.run_id == bindparam("run"), rounds.c.number == bindparam("position"))
_UPDATE_ATTEMPT = attempts.update().where(attempts.c.attempt_id == bindparam("id"))
_UPDATE_WORKSPACE = workspace.update()
_RUN = select(runs).where(runs.c.run_id == bindparam("id"))
_ROUNDS = select(rounds).where(rounds.c.run_id == bindparam("id")).order_by(rounds.c.number)
_ACTIVE = select(rounds.c.round_id, rounds.c.run_id).where(rounds.c.result.is_(None))
_ATTEMPT = select(attempts).where(attempts.c.attempt_id == bindparam("id"))
_ATTEMPTS = select(attempts).where(attempts.c.run_id == bindparam("id")).order_by(attempts.c.attempt_id)
_OUTPUT = select(outputs.c.output).where(outputs.c.attempt_id == bindparam("id"))


def last_id(connection: Connection) -> int:
    return int(connection.execute(select(workspace.c.last_run_id)).scalar_one())


def save(
    connection: Connection,
    changed_runs: Collection[Run],
    changed_attempts: Collection[Attempt],
    new_outputs: Mapping[int, Json],
    *,
    stored_id: int,
    latest_id: int,
) -> None:
    """Whatever has an id above `stored_id` is new."""

    def write(statement: Executable, batch: Sequence[Json]) -> None:
        if batch:
            connection.execute(statement, batch)

    new_rounds = [run for run in changed_runs if run.current.round_id > stored_id]
    old_rounds = [run for run in changed_runs if run.current.round_id <= stored_id]
    write(_INSERT_RUN, [rows.run_row(run) for run in new_rounds if run.run_id > stored_id])
    write(
        _UPDATE_RUN,
        [
            {"id": run.run_id, "run_as": run.run_as, "skip_unsupported": run.skip_unsupported}
            for run in new_rounds
            if run.run_id <= stored_id
        ],
    )
    write(_INSERT_ROUND, [rows.round_identity(run) | rows.round_state(run.current) for run in new_rounds])
    write(
        _UPDATE_ROUND,
        [{"run": run.run_id, "position": run.current.number} | rows.round_state(run.current) for run in old_rounds],
    )
    write(
        _INSERT_ATTEMPT,
        [
            rows.attempt_identity(each) | rows.attempt_state(each)
            for each in changed_attempts
            if each.attempt_id > stored_id
        ],
    )
    write(
        _UPDATE_ATTEMPT,
        [
            {"id": each.attempt_id} | rows.attempt_state(each)
            for each in changed_attempts
            if each.attempt_id <= stored_id
        ],
    )
    write(_INSERT_OUTPUT, [{"attempt_id": key, "output": output} for key, output in new_outputs.items()])
    if latest_id != stored_id:
        connection.execute(_UPDATE_WORKSPACE, {"last_run_id": latest_id})


def find_run(connection: Connection, run_id: int) -> Run | None:
    row = connection.execute(_RUN, {"id": run_id}).first() if abs(run_id) < 2**63 else None
    if row is None:
        return None
    its_rounds = [rows.round_from(each) for each in connection.execute(_ROUNDS, {"id": run_id})]
    # One that is being deleted has none.
    return rows.run_from(row, its_rounds) if its_rounds else None


def find_attempt(connection: Connection, attempt_id: int) -> Attempt | None:
    row = connection.execute(_ATTEMPT, {"id": attempt_id}).first() if abs(attempt_id) < 2**63 else None
    return rows.attempt_from(row) if row else None


def load_run(connection: Connection, run_id: int) -> Run:
    if run := find_run(connection, run_id):
        return run
    raise NotFoundError(f"Run {run_id} does not exist.")


def load_run_or_attempt(connection: Connection, some_id: int) -> tuple[Run, Attempt | None]:
    """The API takes the id of either wherever it takes a `run_id`."""
    attempt = find_attempt(connection, some_id)
    return load_run(connection, attempt.run_id if attempt else some_id), attempt


def attempts_of(connection: Connection, run_id: int, *, task_key: str | None = None) -> list[Attempt]:
    """Oldest first."""
    statement = _ATTEMPTS if task_key is None else _ATTEMPTS.where(attempts.c.task_key == task_key)
    return [rows.attempt_from(row) for row in connection.execute(statement, {"id": run_id})]


def attempts_after(connection: Connection, run_id: int, after: int, limit: int) -> list[Attempt]:
    statement = _ATTEMPTS.where(attempts.c.attempt_id > after).limit(limit)
    return [rows.attempt_from(row) for row in connection.execute(statement, {"id": run_id})]


def output_of(connection: Connection, attempt_id: int) -> Json:
    return connection.scalar(_OUTPUT, {"id": attempt_id}) or {}


def active_runs(connection: Connection) -> list[Run]:
    """In the order in which their current rounds began."""
    return [load_run(connection, row.run_id) for row in sorted(connection.execute(_ACTIVE))]


def any_local_is_active(connection: Connection) -> bool:
    is_local = select(runs.c.local).where(runs.c.run_id == rounds.c.run_id).scalar_subquery()
    return connection.execute(_ACTIVE.where(is_local).limit(1)).first() is not None


def active_rounds_of_job(connection: Connection, job_id: int) -> dict[int, Round]:
    """By the ids of their runs."""
    # In this form the search begins with the few that are active, and not with all the job's runs.
    its_job = select(runs.c.job_id).where(runs.c.run_id == rounds.c.run_id).scalar_subquery()
    statement = select(rounds).where(rounds.c.result.is_(None), its_job == job_id)
    return {row.run_id: rows.round_from(row) for row in sorted(connection.execute(statement))}


def run_id_of_token(connection: Connection, token: str) -> int | None:
    run_id: int | None = connection.scalar(
        select(idempotency_tokens.c.run_id).where(idempotency_tokens.c.token == token)
    )
    return run_id


def insert_token(connection: Connection, token: str, run_id: int, now: int) -> None:
    connection.execute(idempotency_tokens.insert().values(token=token, run_id=run_id, created_time=now))


def delete_run(connection: Connection, run: Run) -> None:
    """At once and without a trace, as suits a statement. For the run of a job, see `retention`."""
    connection.execute(runs.delete().where(runs.c.run_id == run.run_id))
    delete_snapshots_if_unused(connection, {each.snapshot for each in run.rounds})
