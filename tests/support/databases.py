"""The database that each home of a test gets: SQLite, or with HEADRACE_TEST_DATABASE=postgres one in PostgreSQL."""

import os
from contextlib import closing, contextmanager
from functools import cache

import pytest
from sqlalchemy import text

from headrace.model.home import Home
from headrace.store import tables
from headrace.store.opening import open_database, open_postgres
from tests.support.postgres import Postgres, needs_postgres

USUAL = os.environ.get("HEADRACE_TEST_DATABASE") or "sqlite"
on_both = pytest.mark.parametrize("database_kind", ["sqlite", pytest.param("postgres", marks=needs_postgres)])
on_postgres = pytest.mark.parametrize("database_kind", [pytest.param("postgres", marks=needs_postgres)])
# Unlike the order of bytes, as in most real databases.
EMPTY = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'"

if USUAL not in ("sqlite", "postgres"):
    raise pytest.UsageError("HEADRACE_TEST_DATABASE is sqlite or postgres.")

_kinds, _made = [USUAL], []


@cache
def shared_postgres():
    """One for each process of pytest."""
    return Postgres("fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0")


def stop():
    if shared_postgres.cache_info().currsize:
        shared_postgres().close()


def new_url():
    """None for SQLite."""
    return new_postgres_url(f"TEMPLATE {_template()}") if _kinds[-1] == "postgres" else None


def new_postgres_url(options=EMPTY):
    _made.append(shared_postgres().new_database(options))
    return _made[-1]


def url_for(home):
    """None for a home that has its database."""
    return None if home.database_url.exists() or home.database.exists() else new_url()


@contextmanager
def of_one_test(kind):
    before = len(_made)
    _kinds.append(kind)
    yield
    _kinds.pop()
    while len(_made) > before:
        shared_postgres().execute(f"DROP DATABASE {_made.pop().rpartition('/')[2]} WITH (FORCE)")


def execute(folder, statement, **values):
    """On the store of the home in that folder. Gives the rows."""
    with closing(open_database(Home(folder))) as database, database.write() as connection:
        result = connection.execute(text(statement), values)
        return result.all() if result.returns_rows else []


def stored_bytes(folder):
    """All that the store of the home holds, to look for what it must not."""
    if not Home(folder).database_url.exists():
        return b"".join(file.read_bytes() for file in folder.glob("headrace.db*"))
    with closing(open_database(Home(folder))) as database, database.read() as connection:
        rows = [row for table in tables.metadata.sorted_tables for row in connection.execute(table.select())]
    return b"".join(value if isinstance(value, bytes) else str(value).encode() for row in rows for value in row)


@cache
def _template():
    """It has the schema, and each copy makes a workspace of its own."""
    url = shared_postgres().new_database(EMPTY)
    with closing(open_postgres(url)) as database, database.write() as connection:
        connection.exec_driver_sql("TRUNCATE workspace, principals RESTART IDENTITY CASCADE")
    return url.rpartition("/")[2]
