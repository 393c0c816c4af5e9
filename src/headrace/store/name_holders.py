"""Jobs and runs hold a principal by its name, which a later principal can take."""

from sqlalchemy import Connection, select

from headrace.model.access import OWNER, Guarded, Principal
from headrace.store.tables import jobs, permissions, rounds, runs


def jobs_of(connection: Connection, principal: Principal) -> dict[int, str]:
    """The names, by id, of those that it owns or that run as it."""
    owned = select(permissions.c.object_id).filter_by(
        kind=Guarded.JOB, level=OWNER, principal_id=principal.principal_id
    )
    statement = select(jobs).where((jobs.c.run_as == principal.name) | jobs.c.job_id.in_(owned))
    return {row.job_id: row.name for row in connection.execute(statement.order_by(jobs.c.job_id))}


def active_runs_of(connection: Connection, principal: Principal) -> list[int]:
    active = select(rounds.c.run_id).where(rounds.c.result.is_(None))
    statement = select(runs.c.run_id).where(runs.c.run_id.in_(active), runs.c.run_as == principal.name, ~runs.c.local)
    return list(connection.scalars(statement.order_by(runs.c.run_id)))


def rename_in_runs(connection: Connection, old: str, new: str) -> None:
    """A repair acts as the run's `run_as`, and a run's creator may read its statement and its bundle's variables."""
    for column in (runs.c.run_as, runs.c.creator):
        connection.execute(runs.update().where(column == old, ~runs.c.local).values({column: new}))
