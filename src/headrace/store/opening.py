"""Finds a home's store: its SQLite file, or the PostgreSQL database that it was given."""

import fcntl
import os
from contextlib import ExitStack
from pathlib import Path

from headrace.model.durability import flush
from headrace.model.errors import InvalidParameterError, InvalidStateError
from headrace.model.home import Home
from headrace.store.database import Database
from headrace.store.sqlite import SqliteDatabase


def open_database(home: Home, url: str | None = None) -> Database:
    """The home remembers `url`, so that a command without it does not begin an empty store."""
    return _open_locked(home, url, fcntl.LOCK_SH)


def open_alone(home: Home) -> Database:
    """Refused while another process has the home's store open. Those that come later wait until this one is closed."""
    try:
        return _open_locked(home, None, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InvalidStateError(f"A server or a command is running on the home {home.root}. Stop it first.") from None


def remembered_url(home: Home) -> str | None:
    return home.database_url.read_text().strip() if home.database_url.exists() else None


def _open_locked(home: Home, url: str | None, mode: int) -> Database:
    home.run.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        fcntl.flock(stack.enter_context((home.run / "store.lock").open("a+")), mode)
        database = _open(home, url)
        stack.push(database.resources)
        database.resources = stack.pop_all()
    return database


def _open(home: Home, url: str | None) -> Database:
    remembered = remembered_url(home)
    if url and not remembered and home.database.exists():
        raise InvalidStateError(
            f"The home {home.root} keeps its jobs in SQLite. Move them with `headrace migrate --to URL`, "
            "or give this database another home."
        )
    if not (url := url or remembered):
        return SqliteDatabase(home.database)
    database = open_postgres(url)
    if url != remembered:
        remember_url(home, url)
    return database


def open_postgres(url: str) -> Database:
    try:
        from headrace.store.postgres.database import PostgresDatabase
    except ModuleNotFoundError as error:
        raise InvalidParameterError(f"PostgreSQL needs {error.name}. Install `headrace[postgres]`.") from None
    return PostgresDatabase(url)


def remember_url(home: Home, url: str) -> None:
    staged = Path(f"{home.database_url}.{os.getpid()}")
    staged.touch(0o600)
    staged.write_text(f"{url}\n")
    flush(staged)
    staged.replace(home.database_url)
    flush(home.root)
