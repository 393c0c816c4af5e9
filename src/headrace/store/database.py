"""The connection to the store, and its transactions."""

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection, create_engine, event, select
from sqlalchemy.exc import DBAPIError, IntegrityError

from headrace.model.access import ADMINS, EVERYONE, PrincipalKind
from headrace.model.errors import InvalidParameterError, UnavailableError
from headrace.model.locks import held
from headrace.model.records import Workspace
from headrace.store import principals, receipts, tables
from headrace.store.versions import bring_up_to_date

_BUSY_TIMEOUT_SECONDS = 60


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._pool = create_engine(
            URL.create("sqlite", database=str(path)),
            # The driver's own BEGIN is deferred, and a deferred writer fails at once when another wrote first.
            connect_args={"isolation_level": None, "timeout": _BUSY_TIMEOUT_SECONDS},
            max_overflow=-1,
        )
        event.listen(self._pool, "connect", _configure)
        # Turning a new file to WAL does not wait for other connections, so those who open it take turns.
        with held(path.with_suffix(".lock")), self.write() as connection:
            bring_up_to_date(connection)
            self.workspace = _workspace(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, which blocks no writer."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commits durably when the block ends, and changes nothing if it raises."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            driver = _driver(connection)
            changes = driver.total_changes
            yield connection
            if (ticket := receipts.current_ticket.get()) and driver.total_changes != changes:
                receipts.note(connection, ticket)

    @contextmanager
    def commit_watch(self) -> Iterator[Callable[[], bool]]:
        """Gives a cheap test of whether any process has committed since the last such test."""
        seen = None
        with self._pool.connect() as connection:

            def has_changed() -> bool:
                nonlocal seen
                before, seen = seen, _driver(connection).execute("PRAGMA data_version").fetchone()
                return bool(seen != before)

            yield has_changed

    def copy_to(self, path: Path) -> None:
        """As it is at one instant. Writers go on meanwhile."""
        try:
            with self._pool.connect() as connection, closing(sqlite3.connect(path)) as copy:
                _driver(connection).backup(copy)
        except sqlite3.Error as error:
            raise UnavailableError(f"Cannot copy the database {self._path}: {error}") from error

    def close(self) -> None:
        self._pool.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._pool.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except IntegrityError:
            raise
        except OverflowError as error:
            raise InvalidParameterError("A number is too large.") from error
        except DBAPIError as error:
            raise UnavailableError(f"Cannot use the database {self._path}: {error.orig}") from error


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _workspace(connection: Connection) -> Workspace:
    row = connection.execute(select(tables.workspace)).first()
    if row:
        return Workspace(row.workspace_id, row.signing_key)
    made = Workspace(10**14 + secrets.randbelow(10**14), secrets.token_hex(32))
    connection.execute(
        tables.workspace.insert().values(
            workspace_id=made.workspace_id, signing_key=made.signing_key, last_job_id=0, last_run_id=0
        )
    )
    for group in (ADMINS, EVERYONE):
        principals.insert(connection, PrincipalKind.GROUP, group)
    return made
