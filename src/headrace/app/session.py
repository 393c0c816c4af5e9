"""One process's use of a home.

A store has one engine at a time, that of its leader. A session that needs it either takes the lead, or leaves commands
in the inbox for the leader that there is. While it waits it keeps trying, so when the leader exits or dies, one of
those who wait takes over. A server comes before all others: a command that sees one gives the lead up.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from threading import Event
from types import TracebackType
from typing import Any, Self

from headrace.app.asking import ask
from headrace.app.host import Host, Role
from headrace.app.settings import Settings
from headrace.engine.loop import Engine
from headrace.lakehouse import sharing
from headrace.lakehouse.catalog import Catalog
from headrace.model.clock import system_clock
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.rules.step import Step
from headrace.service.authentication import local_caller
from headrace.service.backend import Backend
from headrace.store.opening import open_database


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        home = Home(settings.home)
        try:
            # The rest waits until it is known that the shared folder is mounted.
            home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            with ExitStack() as resources:
                database = resources.enter_context(closing(open_database(home, settings.database)))
                sharing.settle(
                    home, database, settings.shared, needed=database.peers.many_servers or bool(settings.ray)
                )
                home.create()
                self._resources = resources.pop_all()
        except OSError as error:
            raise InvalidParameterError(f"Cannot use {home.root} as the home: {error.strerror}.") from None
        self._peers = database.peers
        self.backend = Backend(
            home,
            database,
            Catalog(database, home, settings.tables),
            partial(ask, database, self._own_engine),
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
        self._is_server = False
        self._a_run_ended = Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        with self._resources:
            self.stop_hosting()

    def call(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        return function(self.backend, *arguments, **options)

    def wait(self, seconds: float) -> None:
        """Keeps an engine running for this long, or until this session's own engine ends a run."""
        if self.host and (self.host.lead.lost or self._peers.is_served()):
            self.stop_hosting()
        self._own_engine()
        self._a_run_ended.wait(seconds)
        self._a_run_ended.clear()

    def set_url(self, url: str) -> None:
        self.backend = replace(self.backend, url=url)

    def reserve_for_server(self) -> None:
        self._resources.enter_context(self._peers.serving())
        self._is_server = True

    def try_to_host(self, role: Role) -> bool:
        if lead := self._peers.try_to_lead():
            self.host = Host(self.backend, self.settings, lead, role)
        return lead is not None

    def stop_hosting(self) -> None:
        try:
            if self.host:
                self.host.close()
        finally:
            self.host = None

    def _own_engine(self) -> Engine | None:
        """A command takes the lead for it, if it can."""
        if not (self.host or self._is_server or self._peers.is_served()):
            self.try_to_host(Role(lambda engine: engine.listeners.append(self._note_commit)))
        host = self.host
        return host.engine if host and not host.lead.lost else None

    def _note_commit(self, step: Step) -> None:
        if any(run.status.final for run in step.runs.values()):
            self._a_run_ended.set()
