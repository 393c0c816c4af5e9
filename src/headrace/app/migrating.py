"""`headrace migrate`: moves a home's store to PostgreSQL, and its files to a shared folder.

The rows arrive in one transaction. Then the home learns the URL, and then the SQLite file is set aside. Whenever it is
killed, the home has one whole store, and the same command finishes the move.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from sqlalchemy import Connection, select

from headrace.executors.ray.places import RAY
from headrace.lakehouse import sharing
from headrace.lakehouse.moving import move_files
from headrace.model.durability import flush
from headrace.model.errors import InvalidParameterError, InvalidStateError, UnavailableError
from headrace.model.home import Home
from headrace.model.locks import is_held
from headrace.store import copying, placements, shared_folder, tables
from headrace.store.database import Database
from headrace.store.opening import open_alone, open_postgres, remember_url, remembered_url
from headrace.store.sqlite import SqliteDatabase


def migrate(home: Home, url: str | None, folder: Path | None) -> Iterator[str]:
    """Tells of each step once it is done."""
    if not home.has_store:
        raise InvalidParameterError(f"There is no home at {home.root}.")
    try:
        with ExitStack() as stack:
            source = stack.enter_context(closing(open_alone(home)))
            if source.peers.is_served() or not (lead := source.peers.try_to_lead()):
                raise InvalidStateError("A server or a command is running on this workspace. Stop it first.")
            stack.callback(lead.close)
            target = _open_target(home, source, url, stack) if url else None
            if folder:
                _require_no_tasks(home, source)
                yield (
                    f"Moved the files to {folder}"
                    if move_files(home, source, folder)
                    else f"The files are in {folder} already"
                )
            if url and target:
                rows = _copy_store(home, source, target)
                remember_url(home, url)
                yield f"Moved {rows} rows to PostgreSQL"
            elif url:
                yield "The home uses this database already"
        if url and (kept := _set_file_aside(home)):
            yield f"The SQLite file is kept as {kept}"
    except OSError as error:
        raise UnavailableError(
            f"Cannot migrate {home.root}: {error}. Remove the cause, and repeat the command."
        ) from None


def _open_target(home: Home, source: Database, url: str, stack: ExitStack) -> Database | None:
    """None if the store is there already."""
    if (remembered := remembered_url(home)) == url:
        return None
    if remembered:
        raise InvalidStateError("This home is in PostgreSQL already. To change databases, migrate a backup of it.")
    target = stack.enter_context(closing(open_postgres(url)))
    with target.read() as connection:
        _require_room(home, source, connection)
    if target.peers.is_served():
        raise InvalidStateError("A server is running on that database. Name an empty one.")
    return target


def _require_room(home: Home, source: Database, target: Connection) -> None:
    is_own_earlier_try = (
        _note(home).exists()
        and _note(home).read_text() == copying.identity(target)
        and target.scalar(select(tables.workspace.c.workspace_id)) == source.workspace.workspace_id
        and not copying.was_ever_led(target)
    )
    if not (is_own_earlier_try or copying.is_unused(target)):
        raise InvalidStateError("That database holds a workspace already. Name an empty one.")


def _copy_store(home: Home, source: Database, target: Database) -> int:
    sharing.settle(home, source, None, needed=False)
    with source.read() as old, target.write() as new:
        _require_room(home, source, new)
        _note(home).write_text(copying.identity(new))
        flush(_note(home))
        rows = copying.copy_rows(old, new)
        # Otherwise the first server to start, on any machine, would take its own home for the workspace's files.
        sharing.mark(home.shared, source.workspace.workspace_id)
        shared_folder.record(new, str(home.shared))
    return rows


def _set_file_aside(home: Home) -> Path | None:
    _note(home).unlink(missing_ok=True)
    if not home.database.exists():
        return None
    # The last connection to close moves the write-ahead log into the file.
    SqliteDatabase(home.database).close()
    kept = home.database.replace(f"{home.database}.migrated")
    flush(home.root)
    return kept


def _require_no_tasks(home: Home, database: Database) -> None:
    with database.read() as connection:
        places = placements.of_running(connection).values()
    if is_held(home.run / "agent.lock") or any(place.startswith(f"{RAY}/") for place in places):
        raise InvalidStateError("Tasks are running, and would write to the old folder. Let them end first.")


def _note(home: Home) -> Path:
    """Names the database that this home has begun to fill. A backup leaves it out."""
    return home.run / "migrating"
