"""How every connection to PostgreSQL is made, and what its failures mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any
from uuid import uuid4

import psycopg
from psycopg.conninfo import conninfo_to_dict

from headrace.model.errors import DatabaseAwayError, HeadraceError, InvalidParameterError, UnavailableError
from headrace.store.database import WRITE_WAIT_SECONDS

# Advisory locks belong to one database. The first number, "HDRC", keeps ours apart from other programs'.
LOCK_CLASS, WRITE_LOCK, SERVING_LOCK = 0x48445243, 1, 2
TAKE_WRITE_LOCK = f"SELECT pg_advisory_xact_lock({LOCK_CLASS}, {WRITE_LOCK})"

# A cut cable must show within seconds, on both sides. A URL can set other values for this side.
_PATIENCE = {"connect_timeout": 3, "tcp_user_timeout": 5_000, "keepalives_idle": 2, "keepalives_interval": 1}
_SET_UP = f"""
    SET lock_timeout = '{WRITE_WAIT_SECONDS}s'; SET default_transaction_isolation = 'read committed'; SET jit = off;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
# SQLSTATE classes: a connection that failed, a server that is shutting down, and one that is read-only now.
_AWAY = ("08", "57P", "25006")
_MALFORMED = (
    "The database's URL is not like postgresql://user:password@host:5432/name. "
    "In a password, write % as %25, / as %2F and @ as %40."
)


class Address:
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            # The driver's reason quotes the URL, with its password.
            raise InvalidParameterError(_MALFORMED) from None
        # A bare @ or / in a password puts a part of it into these, and errors quote them.
        if any("@" in str(given.get(part, "")) for part in ("host", "port", "dbname")):
            raise InvalidParameterError(_MALFORMED)
        self.name = f"{given.get('dbname', '')} at {given.get('host', 'localhost')}"
        # The name tells which connections are one process's. Transactions are begun by hand, to save round trips.
        own = {"application_name": f"headrace {uuid4().hex}", "autocommit": True, "client_encoding": "utf8"}
        self.options: dict[str, Any] = _PATIENCE | {"target_session_attrs": "read-write"} | given | own

    def failure(self, error: BaseException | None) -> HeadraceError:
        if isinstance(error, OverflowError | psycopg.errors.NumericValueOutOfRange):
            return InvalidParameterError("A number is too large.")
        if isinstance(error, psycopg.errors.ProgramLimitExceeded):
            return InvalidParameterError(f"A name or value is too long for PostgreSQL: {error.diag.message_primary}.")
        state = getattr(error, "sqlstate", None)
        is_away = state.startswith(_AWAY) if state else isinstance(error, psycopg.OperationalError)
        reason = str(error).partition("\n")[0]
        return (DatabaseAwayError if is_away else UnavailableError)(f"Cannot use the database {self.name}: {reason}")


def set_up(connection: psycopg.Connection[Any]) -> None:
    connection.execute(_SET_UP)


class Line:
    """A connection of its own, for what must last between transactions. It is made again after a failure."""

    def __init__(self, address: Address, first_statement: str) -> None:
        self._address = address
        self._first_statement = first_statement
        self._connection: psycopg.Connection[Any] | None = None
        self._lock = Lock()

    @contextmanager
    def connected(self) -> Iterator[psycopg.Connection[Any]]:
        with self._lock:
            try:
                if self._connection is None:
                    self._connection = psycopg.connect(**self._address.options)
                    set_up(self._connection)
                    self._connection.execute(self._first_statement)
                yield self._connection
            except psycopg.Error as error:
                self.close()
                raise self._address.failure(error) from error

    def ask(self, statements: str) -> Any:
        with self.connected() as connection:
            return last_value(connection, statements)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def last_value(connection: psycopg.Connection[Any], statements: str) -> Any:
    """Sends them in one round trip, and gives the first value of the last one's first row, or None."""
    cursor = connection.execute(statements, prepare=False)
    while cursor.nextset():
        pass
    row = cursor.fetchone() if cursor.description else None
    return row[0] if row else None
