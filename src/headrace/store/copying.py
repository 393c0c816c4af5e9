"""Copies one store's rows into another, of either kind."""

from sqlalchemy import Connection, select

from headrace.store import tables

_ROWS_AT_ONCE = 1_000


def copy_rows(source: Connection, target: Connection) -> None:
    """Replaces all that `target` holds. Nobody leads the copy."""
    for table in reversed(tables.metadata.sorted_tables):
        target.execute(table.delete())
    for table in tables.metadata.sorted_tables:
        if table is not tables.lease:
            rows = source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            for some in rows.mappings().partitions():
                target.execute(table.insert(), [dict(row) for row in some])
