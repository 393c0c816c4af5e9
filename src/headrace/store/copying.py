"""Copies one store's rows into another, of either kind."""

from sqlalchemy import Connection, Table, func, select, text

from headrace.model.errors import InvalidStateError
from headrace.store import tables

# An output can be megabytes.
_ROWS_AT_ONCE = {tables.outputs: 10}
_COPIED = [table for table in tables.metadata.sorted_tables if table is not tables.lease]
_ROWS_OF_A_NEW_STORE = {tables.workspace: 1, tables.principals: 2}


def copy_rows(source: Connection, target: Connection) -> int:
    """Replaces all that `target` holds, and says how many rows it has now. Nobody leads the copy."""
    for table in reversed(tables.metadata.sorted_tables):
        target.execute(table.delete())
    return sum(_copy_table(table, source, target) for table in _COPIED)


def is_unused(connection: Connection) -> bool:
    return all(
        _count(connection, table) <= _ROWS_OF_A_NEW_STORE.get(table, 0) for table in tables.metadata.sorted_tables
    )


def identity(connection: Connection) -> str:
    """Of a PostgreSQL store, whatever URL leads to it."""
    return str(
        connection.scalar(text("SELECT current_database() || ' ' || CAST(CAST('workspace' AS regclass) AS oid)"))
    )


def was_ever_led(connection: Connection) -> bool:
    return _count(connection, tables.lease) > 0


def _copy_table(table: Table, source: Connection, target: Connection) -> int:
    rows = source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE.get(table, 1_000)))
    for some in rows.mappings().partitions():
        target.execute(table.insert(), [dict(row) for row in some])
    if (copied := _count(target, table)) != (expected := _count(source, table)):
        raise InvalidStateError(f"The copy has {copied} of the {expected} rows of {table.name}, and was given up.")
    if (key := table.autoincrement_column) is not None:
        highest = max(_last_given(source, table, key.name) or 0, source.scalar(select(func.max(key))) or 0)
        if highest:
            _go_on_after(target, table, key.name, highest)
    return copied


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _last_given(connection: Connection, table: Table, key: str) -> int | None:
    """Its row may have been deleted, and access lists or clients may still name it."""
    statement = {
        "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :table",
        "postgresql": "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, :key))",
    }[connection.dialect.name]
    last: int | None = connection.scalar(text(statement), {"table": table.name, "key": key})
    return last


def _go_on_after(connection: Connection, table: Table, key: str, last: int) -> None:
    statements = {
        "sqlite": [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :last)",
        ],
        "postgresql": ["SELECT setval(pg_get_serial_sequence(:table, :key), :last)"],
    }[connection.dialect.name]
    for statement in statements:
        connection.execute(text(statement), {"table": table.name, "key": key, "last": last})
