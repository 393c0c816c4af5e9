"""Where attempts were sent to run, so that a new leader asks the right agent and starts none a second time."""

from collections.abc import Mapping

from sqlalchemy import Connection, Select, literal, select

from headrace.model.states import LifeCycle
from headrace.store.tables import attempts, placements, rounds, workspace


def usual_place(connection: Connection) -> str | None:
    """That of running attempts which have no placement. A leader with one agent thus writes none."""
    place: str | None = connection.scalar(select(workspace.c.place))
    return place


def set_usual_place(connection: Connection, place: str) -> None:
    connection.execute(workspace.update().values(place=place))


def place_the_rest(connection: Connection, place: str) -> None:
    unplaced = _running().where(attempts.c.attempt_id.not_in(select(placements.c.attempt_id)))
    connection.execute(placements.insert().from_select(["attempt_id", "place"], unplaced.add_columns(literal(place))))


def forget_all(connection: Connection) -> None:
    """For a copy of the store, whose attempts run nowhere."""
    connection.execute(placements.delete())
    connection.execute(workspace.update().values(place=None))


def put(connection: Connection, places: Mapping[int, str]) -> None:
    connection.execute(placements.delete().where(placements.c.attempt_id.in_(places)))
    connection.execute(placements.insert(), [{"attempt_id": key, "place": place} for key, place in places.items()])


def of_running(connection: Connection) -> dict[int, str]:
    found = select(placements).where(placements.c.attempt_id.in_(_running()))
    return {row.attempt_id: row.place for row in connection.execute(found)}


def _running() -> Select[int]:
    active_runs = select(rounds.c.run_id).where(rounds.c.result.is_(None))
    has_process = attempts.c.life_cycle.in_((LifeCycle.RUNNING, LifeCycle.TERMINATING))
    return select(attempts.c.attempt_id).where(attempts.c.run_id.in_(active_runs), has_process)
