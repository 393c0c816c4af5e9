"""The ids of the workspace's files and folders, by their path below its folder on the disk."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from headrace.model.access import Guarded
from headrace.store.tables import permissions
from headrace.store.tables import workspace_objects as objects

_ID = select(objects.c.object_id).where(objects.c.path == bindparam("path"))
_IS_RAW = select(objects.c.raw).where(objects.c.path == bindparam("path"))


def find_id(connection: Connection, path: str) -> int | None:
    object_id: int | None = connection.scalar(_ID, {"path": path})
    return object_id


def ensure_id(connection: Connection, path: str) -> int:
    insert = objects.insert().values(path=path, raw=False).returning(objects.c.object_id)
    return find_id(connection, path) or int(connection.execute(insert).scalar_one())


def find_path(connection: Connection, object_id: int) -> str | None:
    path: str | None = connection.scalar(select(objects.c.path).where(objects.c.object_id == object_id))
    return path


def paths_below(connection: Connection, folder: str) -> list[str]:
    # LIKE would ignore case. "0" is the character after "/".
    below = (objects.c.path >= f"{folder}/", objects.c.path < f"{folder}0") if folder else ()
    return list(connection.scalars(select(objects.c.path).where(*below).order_by(objects.c.path)))


def is_raw(connection: Connection, path: str) -> bool:
    return bool(connection.scalar(_IS_RAW, {"path": path}))


def set_raw(connection: Connection, path: str, raw: bool) -> None:
    if raw != is_raw(connection, path):
        connection.execute(objects.update().where(objects.c.object_id == ensure_id(connection, path)).values(raw=raw))


def move(connection: Connection, path: str, new_path: str) -> None:
    forget(connection, [new_path])
    connection.execute(objects.update().where(objects.c.path == path).values(path=new_path))


def forget(connection: Connection, paths: Iterable[str]) -> None:
    """Their access lists go too, and their ids are never used again."""
    for object_id in filter(None, [find_id(connection, path) for path in paths]):
        connection.execute(objects.delete().where(objects.c.object_id == object_id))
        connection.execute(
            permissions.delete().where(
                permissions.c.kind == Guarded.WORKSPACE_OBJECT, permissions.c.object_id == object_id
            )
        )
