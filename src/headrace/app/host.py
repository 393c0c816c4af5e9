"""The engine of a home, with its agent, its server for tasks and a server's watchers and dispatcher."""

import os
from functools import partial
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from headrace.app.settings import Settings
from headrace.app.sweeper import Sweeper
from headrace.app.task_server import TaskServer
from headrace.engine.board import Capacity
from headrace.engine.loop import Engine
from headrace.executors.local.executor import LocalExecutor
from headrace.model import bells
from headrace.model.home import Home
from headrace.rules.reference_values import Site
from headrace.rules.step import Step
from headrace.service.authentication import attempt_token
from headrace.service.backend import Backend
from headrace.service.sealing import sealer_of
from headrace.triggers.supervisor import Supervisor
from headrace.triggers.watch import Surroundings

if TYPE_CHECKING:
    from fastapi import FastAPI

    from headrace.notify.dispatcher import Dispatcher


class Host:
    """Its maker holds the engine's lock."""

    def __init__(self, backend: Backend, settings: Settings, app: "FastAPI | None") -> None:
        """A server brings its own `app`. Without one, this is a command's engine."""
        home, database = backend.home, backend.database
        self._home = home
        self._executor = LocalExecutor(home, partial(attempt_token, database.workspace), mounts=settings.mounts)
        capacity = Capacity(
            settings.slots,
            backend.quotas,
            app is None,
            settings.backoff,
            settings.serverless_retry,
            settings.skip_unsupported,
        )
        self.engine = Engine(database, self._executor, backend.clock, capacity, url=backend.url)
        self.task_server = TaskServer(backend, app)
        self._sweeper = Sweeper(backend, settings.history_days, as_server=app is not None)
        self._dispatcher = _dispatcher(backend) if app else None
        self.engine.listeners.append(self._tell_dispatcher)
        self._closing = False
        self._bell = bells.listen(_bell(home))
        self._threads = [
            Thread(target=self.engine.run, name="engine", daemon=True),
            Thread(target=self._listen_for_bell, name="bell", daemon=True),
        ]
        for thread in self._threads:
            thread.start()
        surroundings = Surroundings(database, backend.catalog, home, backend.clock, self.engine.ring, backend.quotas)
        self._supervisor = Supervisor(surroundings, settings.trigger_poll_seconds) if app else None

    def close(self) -> None:
        """Running tasks go on, and the next host adopts them."""
        # First, since a request that is under way may need the engine.
        self.task_server.close()
        self._sweeper.close()
        if self._supervisor:
            self._supervisor.close()
        self._closing = True
        self.engine.stop()
        ring(self._home)
        for thread in self._threads:
            thread.join()
        if self._dispatcher:
            self._dispatcher.close()
        os.close(self._bell)
        self._executor.close()

    def _tell_dispatcher(self, step: Step) -> None:
        # Not yet of the load: the next commit takes back the warnings of work that ended while no server ran.
        if self._dispatcher and self.engine.board:
            self._dispatcher.note_commit(step)

    def _listen_for_bell(self) -> None:
        while os.read(self._bell, 4096) and not self._closing:
            self.engine.ring()


def ring(home: Home) -> None:
    """Tells the host that the inbox has a command."""
    bells.ring(_bell(home))


def _dispatcher(backend: Backend) -> "Dispatcher":
    from headrace.notify import lane
    from headrace.notify.dispatcher import Dispatcher
    from headrace.notify.outside import Outside

    site = Site(backend.database.workspace.workspace_id, backend.url)
    outside = Outside(backend.outlets, sealer_of(backend))
    return Dispatcher(lane.Surroundings(backend.database, backend.clock, site, outside))


def _bell(home: Home) -> Path:
    return home.run / "bell"
