"""Where the files are that every machine of the workspace sees. None while there is only one home."""

from sqlalchemy import Connection, select

from headrace.store.tables import workspace


def recorded(connection: Connection) -> str | None:
    folder: str | None = connection.scalar(select(workspace.c.shared))
    return folder


def record(connection: Connection, folder: str | None) -> None:
    connection.execute(workspace.update().values(shared=folder))
