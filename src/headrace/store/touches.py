"""The tables and checkpoints that each attempt set out to change, until a rollback has dealt with them."""

from dataclasses import asdict

from sqlalchemy import Connection, Select, func, select

from headrace.model.records import Attempt
from headrace.model.states import Result
from headrace.model.touches import Touch, Touched
from headrace.store.tables import attempts, touches


def insert(connection: Connection, attempt_id: int, touch: Touch) -> None:
    connection.execute(touches.insert().values(attempt_id=attempt_id, **asdict(touch)))


def before(connection: Connection, attempt: Attempt) -> list[tuple[int, int, Touch]]:
    """Oldest first, each with the id and number of its attempt."""
    statement = select(touches, attempts.c.number).join(attempts).where(touches.c.attempt_id.in_(_earlier(attempt)))
    return [
        (row.attempt_id, row.number, Touch(Touched(row.kind), row.location, row.name, row.version))
        for row in connection.execute(statement.order_by(touches.c.touch_id))
    ]


def delete_before(connection: Connection, attempt: Attempt) -> None:
    connection.execute(touches.delete().where(touches.c.attempt_id.in_(_earlier(attempt))))


def _earlier(attempt: Attempt) -> Select[tuple[int]]:
    """Those of the same task or iteration since its last success."""
    ids = attempts.alias()
    same = select(ids.c.attempt_id, ids.c.result).where(
        ids.c.run_id == attempt.run_id,
        ids.c.task_key == attempt.task_key,
        ids.c.first_attempt_id == attempt.first_attempt_id,
        ids.c.attempt_id < attempt.attempt_id,
    )
    each, good = same.subquery(), same.where(ids.c.result == Result.SUCCESS).subquery()
    last_success = select(func.coalesce(func.max(good.c.attempt_id), 0)).scalar_subquery()
    return select(each.c.attempt_id).where(each.c.attempt_id > last_success)
