"""The paths that each file arrival trigger has seen. They are bytes, since a name need not be text."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import ColumnElement, Connection, LargeBinary, bindparam, func, literal_column, select, union_all

from headrace.store.tables import PATH_HEAD_BYTES, seen_files


def _head(path: ColumnElement[bytes]) -> ColumnElement[bytes]:
    """PostgreSQL's index is used only by a condition on this."""
    return func.substr(path, literal_column("1"), literal_column(str(PATH_HEAD_BYTES)))


_PATH = seen_files.c.path
_at, _after, _before = (bindparam(name, type_=LargeBinary) for name in ("at", "after", "before"))
_OWN = seen_files.c.trigger_id == bindparam("id")
_AT = (_at == _PATH) & (_head(_PATH) == _head(_at))
_BELOW = (_after < _PATH) & (_before > _PATH) & _head(_PATH).between(_head(_after), _head(_before))
_ALL = select(seen_files.c.path, seen_files.c.version).where(_OWN)
_AT_OR_BELOW = union_all(_ALL.where(_AT), _ALL.where(_BELOW))
_DELETE = seen_files.delete().where(_OWN, _AT)
_PUT = {
    "sqlite": "INSERT OR REPLACE INTO seen_files (trigger_id, path, version) VALUES (?, ?, ?)",
    "postgresql": f"""
        INSERT INTO seen_files (trigger_id, path, version) VALUES (%s, %s, %s)
        ON CONFLICT (trigger_id, substr(path, 1, {PATH_HEAD_BYTES}), sha256(path))
        DO UPDATE SET version = excluded.version
    """,
}


def versions(connection: Connection, trigger_id: int, within: Iterable[bytes] | None) -> dict[bytes, str]:
    """Of all its files, or of those at or below some paths."""
    if within is None:
        return dict(connection.execute(_ALL, {"id": trigger_id}).all())
    # "0" is the byte after "/".
    ranges = ({"id": trigger_id, "at": path, "after": path + b"/", "before": path + b"0"} for path in within)
    return {path: version for each in ranges for path, version in connection.execute(_AT_OR_BELOW, each)}


def change(connection: Connection, trigger_id: int, stored: Mapping[bytes, str], gone: Collection[bytes]) -> None:
    if gone:
        connection.execute(_DELETE, [{"id": trigger_id, "at": path} for path in gone])
    if stored:
        # A baseline can be large and holds the write lock, so its rows go straight to the driver.
        connection.exec_driver_sql(
            _PUT[connection.dialect.name],
            [(trigger_id, path, stored[path]) for path in sorted(stored)],
        )
