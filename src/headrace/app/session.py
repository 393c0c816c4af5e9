"""One process's use of a home.

A home has one engine at a time, held by a lock. A session that needs it either becomes its host, or leaves commands
in the inbox for the host that there is. While it waits it keeps trying the lock, so when the host exits or dies, one
of those who wait takes over. A server comes before all others: a command that sees one gives the engine up.
"""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from threading import Event
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

from headrace.app.host import Host, ring
from headrace.app.settings import Settings
from headrace.engine.commands import Command, encode
from headrace.lakehouse.catalog import Catalog
from headrace.model.clock import system_clock
from headrace.model.errors import InvalidParameterError, InvalidStateError, error_from_code
from headrace.model.home import Home
from headrace.model.locks import held, is_held, try_lock
from headrace.rules.step import Step
from headrace.service.authentication import local_caller
from headrace.service.backend import Backend
from headrace.store import inbox, receipts
from headrace.store.database import Database

if TYPE_CHECKING:
    from fastapi import FastAPI

_REPLY_POLL_SECONDS = 0.01


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._home = home = Home(settings.home)
        try:
            home.create()
        except OSError as error:
            raise InvalidParameterError(f"Cannot use {home.root} as the home: {error.strerror}.") from None
        database = Database(home.database)
        self.backend = Backend(
            home,
            database,
            Catalog(database, home),
            self._ask,
            system_clock,
            settings.public_url or f"http://127.0.0.1:{settings.port}",
            settings.serverless_retry,
            settings.quotas,
            local_caller(settings.user),
            secret_key=settings.secret_key,
            skip_unsupported=settings.skip_unsupported,
            outlets=settings.outlets,
        )
        self.host: Host | None = None
        self._hosting = ExitStack()
        self._reservation = ExitStack()
        self._a_run_ended = Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._hosting.close()
        self._reservation.close()
        self.backend.database.close()

    def call(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        return function(self.backend, *arguments, **options)

    def wait(self, seconds: float) -> None:
        """Keeps an engine running for this long, or until this session's own engine ends a run."""
        if self.host and is_held(self._home.serving_lock):
            self.stop_hosting()
        self._try_to_host()
        self._a_run_ended.wait(seconds)
        self._a_run_ended.clear()

    def stop_hosting(self) -> None:
        self._hosting.close()
        self.host = None

    def set_url(self, url: str) -> None:
        self.backend = replace(self.backend, url=url)

    def reserve_for_server(self) -> None:
        # Two locks, because a command that is only looking at the second must not pass for another server.
        if (lock := try_lock(self._home.run / "server.lock")) is None:
            raise InvalidStateError(f"Another server is running on the home {self._home.root}.")
        self._reservation.callback(os.close, lock)
        self._reservation.enter_context(held(self._home.serving_lock))

    def host_as_server(self, app: "FastAPI") -> Host:
        """Waits until a command that hosts the engine has given it up."""
        self._hosting.enter_context(held(self._home.run / "engine.lock"))
        return self._host(app)

    def _try_to_host(self) -> None:
        if self.host or is_held(self._home.serving_lock):
            return
        if (lock := try_lock(self._home.run / "engine.lock")) is not None:
            self._hosting.callback(os.close, lock)
            self._host(None).engine.listeners.append(self._note_commit)

    def _host(self, app: "FastAPI | None") -> Host:
        self.host = Host(self.backend, self.settings, app)
        self._hosting.callback(self.host.close)
        return self.host

    def _note_commit(self, step: Step) -> None:
        if any(run.status.final for run in step.runs.values()):
            self._a_run_ended.set()

    def _ask(self, command: Command) -> int:
        self._try_to_host()
        if self.host:
            return self.host.engine.submit(command, receipts.current_ticket.get()).result()
        database, ticket = self.backend.database, uuid4().hex
        with database.write() as connection:
            inbox.post(connection, ticket, encode(command), system_clock())
        try:
            ring(self._home)
            reply = None
            while reply is None:
                time.sleep(_REPLY_POLL_SECONDS)
                self._try_to_host()
                with database.read() as connection:
                    reply = inbox.reply_to(connection, ticket)
        finally:
            with database.write() as connection:
                inbox.discard(connection, ticket)
        if "error_code" in reply:
            raise error_from_code(reply["error_code"], reply["message"])
        return int(reply["id"])
