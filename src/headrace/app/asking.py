"""Takes a command to the engine, wherever that runs, and across a change of leader."""

import time
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from headrace.engine.commands import Command, encode
from headrace.engine.loop import Engine
from headrace.model.clock import system_clock
from headrace.model.errors import InterruptionError, UnavailableError, UnsureError, error_from_code
from headrace.model.json import Json
from headrace.store import inbox, receipts
from headrace.store.database import Bell, Database

_REPLY_POLL_SECONDS = 0.01
_PAUSE_SECONDS = 0.1
_PATIENCE_SECONDS = 20


def ask(database: Database, own_engine: Callable[[], Engine | None], command: Command) -> int:
    """A commit can succeed and its answer be lost. The ticket makes it safe to ask again."""
    ticket = receipts.current_ticket.get() or (uuid4().hex if database.peers.many_servers else None)
    deadline = None
    while True:
        try:
            if engine := own_engine():
                return engine.submit(command, ticket).result()
            with receipts.withheld():
                reply = _through_inbox(database, own_engine, command, ticket or uuid4().hex)
        except InterruptionError as error:
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
            if time.monotonic() > deadline or receipts.current_epoch.get():
                raise UnsureError from error
            time.sleep(_PAUSE_SECONDS)
            continue
        except UnavailableError as error:
            # An earlier try may have been applied.
            if deadline:
                raise UnsureError from error
            raise
        if "error_code" in reply:
            raise error_from_code(reply["error_code"], reply["message"])
        return int(reply["id"])


def _through_inbox(database: Database, try_to_host: Callable[[], object], command: Command, ticket: str) -> Json:
    try:
        while True:
            with database.write() as connection:
                inbox.post(connection, ticket, encode(command), system_clock())
            database.peers.ring(Bell.ENGINE)
            # The row is gone if another server, which got the same request, has collected the reply.
            try:
                with suppress(LookupError):
                    return _reply(database, try_to_host, ticket)
            except UnavailableError as error:
                # The leader may have obeyed, so the caller must not be told that nothing has changed.
                if database.peers.many_servers:
                    raise UnsureError from error
                raise
    finally:
        with suppress(UnavailableError), database.write() as connection:
            inbox.discard(connection, ticket)


def _reply(database: Database, try_to_host: Callable[[], object], ticket: str) -> Json:
    while True:
        time.sleep(_REPLY_POLL_SECONDS)
        try_to_host()
        with database.read() as connection:
            if (reply := inbox.reply_to(connection, ticket)) is not None:
                return reply
