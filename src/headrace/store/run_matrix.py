"""How each task fared in each of several runs."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from headrace.model.states import LifeCycle, Result, Status
from headrace.store.tables import attempts

_OF_TASK = attempts.c.iteration.is_(None)


class Cell(NamedTuple):
    """A task's latest attempt in a run."""

    attempt_id: int
    status: Status
    number: int
    start_time: int
    end_time: int


def task_keys(connection: Connection, run_ids: Collection[int]) -> list[str]:
    """In the order in which they first got an attempt."""
    statement = select(attempts.c.task_key).where(attempts.c.run_id.in_(run_ids), _OF_TASK)
    return list(connection.scalars(statement.group_by(attempts.c.task_key).order_by(func.min(attempts.c.attempt_id))))


def cells(connection: Connection, run_ids: Collection[int], keys: Collection[str]) -> dict[tuple[int, str], Cell]:
    names = "run_id", "task_key", "attempt_id", "life_cycle", "result", "number", "start_time", "end_time"
    statement = select(*attempts.c[names]).where(
        attempts.c.run_id.in_(run_ids), attempts.c.task_key.in_(keys), _OF_TASK
    )
    found = connection.execute(statement.order_by(attempts.c.attempt_id))
    return {
        (run_id, key): Cell(attempt_id, Status(LifeCycle(life_cycle), result and Result(result)), *rest)
        for run_id, key, attempt_id, life_cycle, result, *rest in found
    }
