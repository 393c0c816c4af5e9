"""The engine of a home, with its executor, its server for tasks and a server's watchers and dispatcher."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from headrace.app.executing import open_executor
from headrace.app.settings import Settings
from headrace.app.sweeper import Sweeper
from headrace.app.task_server import TaskServer
from headrace.engine.board import Capacity
from headrace.engine.loop import Engine
from headrace.model.threads import alongside
from headrace.rules.reference_values import Site
from headrace.rules.step import Step
from headrace.service.backend import Backend
from headrace.service.sealing import sealer_of
from headrace.store.database import Bell, Lead
from headrace.triggers.supervisor import Supervisor
from headrace.triggers.watch import Surroundings

if TYPE_CHECKING:
    from fastapi import FastAPI

    from headrace.notify.dispatcher import Dispatcher


@dataclass(frozen=True)
class Role:
    """What a process brings to the engine that it hosts. A command has no `app` and no `node_url`."""

    follow: Callable[[Engine], None]
    """Is called before the engine's first turn."""
    app: "FastAPI | None" = None
    node_url: str | None = None


class Host:
    """All that it starts uses the lead's fenced database."""

    def __init__(self, backend: Backend, settings: Settings, lead: Lead, role: Role) -> None:
        self.lead = lead
        home, database, is_server = backend.home, lead.database, role.app is not None
        fenced = replace(backend, database=database)
        capacity = Capacity(
            settings.slots,
            backend.quotas,
            not is_server,
            settings.backoff,
            settings.serverless_retry,
            settings.skip_unsupported,
        )
        with ExitStack() as parts:
            parts.callback(lead.close)
            executor = open_executor(home, lead, settings, role.node_url, parts)
            self.engine = Engine(database, executor, backend.clock, capacity, url=backend.url)
            self._dispatcher = parts.enter_context(closing(_dispatcher(fenced))) if is_server else None
            self.engine.listeners.append(self._tell_dispatcher)
            role.follow(self.engine)
            parts.enter_context(database.peers.listening(Bell.ENGINE, lambda _: self.engine.ring()))
            parts.enter_context(alongside("engine", self.engine.run, self.engine.stop))
            if is_server:
                around = Surroundings(database, backend.catalog, home, backend.clock, self.engine.ring, backend.quotas)
                parts.enter_context(closing(Supervisor(around, settings.trigger_poll_seconds)))
            parts.enter_context(closing(Sweeper(fenced, settings.history_days, as_server=is_server)))
            # It closes first, since a request that is under way may need the engine.
            self.task_server = parts.enter_context(closing(TaskServer(backend, role.app, lead.epoch)))
            self._parts = parts.pop_all()

    def close(self) -> None:
        """Running tasks go on, and the next host adopts them."""
        self._parts.close()

    def _tell_dispatcher(self, step: Step) -> None:
        # Not yet of the load: the next commit takes back the warnings of work that ended while no server ran.
        if self._dispatcher and self.engine.board:
            self._dispatcher.note_commit(step)


def _dispatcher(backend: Backend) -> "Dispatcher":
    from headrace.notify import lane
    from headrace.notify.dispatcher import Dispatcher
    from headrace.notify.outside import Outside

    site = Site(backend.database.workspace.workspace_id, backend.url)
    outside = Outside(backend.outlets, sealer_of(backend))
    return Dispatcher(lane.Surroundings(backend.database, backend.clock, site, outside))
