"""Notification destinations, with their secrets as ciphertext."""

from collections.abc import Collection
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, func, select

from headrace.model.destinations import Destination
from headrace.store.pages import Window
from headrace.store.rows import without
from headrace.store.tables import destinations

_ONE = select(destinations).where(destinations.c.destination_id == bindparam("id"))


def find(connection: Connection, destination_id: str) -> Destination | None:
    row = connection.execute(_ONE, {"id": destination_id}).first()
    return Destination(*row) if row else None


def listed(connection: Connection, window: Window) -> list[Destination]:
    return [Destination(*row) for row in connection.execute(window.of(select(destinations), destinations.c.number))]


def missing(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(ids).difference(connection.scalars(select(destinations.c.destination_id)))


def any_sealed(connection: Connection) -> Destination | None:
    row = connection.execute(select(destinations).where(destinations.c.sealed_config.is_not(None)).limit(1)).first()
    return Destination(*row) if row else None


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(destinations)).scalar_one()


def insert(connection: Connection, new: Destination) -> None:
    connection.execute(destinations.insert(), without(asdict(new), "number"))


def update(connection: Connection, changed: Destination) -> None:
    connection.execute(destinations.update().where(destinations.c.number == changed.number).values(asdict(changed)))


def delete(connection: Connection, destination: Destination) -> None:
    connection.execute(destinations.delete().where(destinations.c.number == destination.number))
