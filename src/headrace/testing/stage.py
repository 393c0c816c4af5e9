"""A throw-away home and its engine. The test's own thread turns the loop and moves the clock."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import get_ident

from headrace.engine.board import Capacity
from headrace.engine.commands import Command
from headrace.engine.loop import Engine
from headrace.executors.base import Executor
from headrace.lakehouse.catalog import Catalog
from headrace.model.clock import VirtualClock
from headrace.model.home import Home
from headrace.model.limits import Quotas
from headrace.model.work import Launch, Leader
from headrace.service.authentication import attempt_token, ensure_admin, local_caller
from headrace.service.backend import Backend
from headrace.store import receipts
from headrace.store.throwaway import ThrowawayDatabase
from headrace.testing.acts import Act
from headrace.testing.executor import MixedExecutor
from headrace.testing.watches import Watches

USER = "tester@example.com"
_URL = "http://headrace.test"


class Stage:
    def __init__(self, now: int, act_of: Callable[[Launch], Act], resources: ExitStack) -> None:
        self._resources = resources
        home = Home(Path(resources.enter_context(TemporaryDirectory(prefix="headrace-test-"))).resolve())
        home.create()
        database = resources.enter_context(closing(ThrowawayDatabase(home.database)))
        self.clock = VirtualClock(now)
        caller = local_caller(USER)
        self.backend = Backend(home, database, Catalog(database, home), self._ask, self.clock, _URL, caller=caller)
        ensure_admin(self.backend, None)
        self._executor = MixedExecutor(self.clock, act_of, self._open_agent)
        # As on Databricks, no task waits for a slot.
        self._engine = Engine(database, self._executor, self.clock, Capacity(Quotas().max_active_task_runs), url=_URL)
        self.watches = Watches(self.backend, self._engine.ring)
        self._thread = get_ident()

    def is_active(self, run_id: int) -> bool:
        return bool(self._engine.board and run_id in self._engine.board.runs)

    def next_due(self) -> int | None:
        return min(
            (due for due in (self._engine.next_due(), self._executor.next_due()) if due is not None), default=None
        )

    def settle(self) -> None:
        """Does all that is due now. The clock stands until every real process has ended."""
        while True:
            if self._executor.processes:
                self._executor.await_process()
                self._turn()
                if not self._executor.processes:
                    self.watches.look()
            elif (due := self.next_due()) is not None and due <= self.clock.now:
                self._executor.end_what_is_due()
                self._turn()
            else:
                return

    def step(self, limit: int) -> bool:
        """To the next moment at which something happens. False if there is none up to `limit`."""
        self.settle()
        if (due := self.next_due()) is None or due > limit:
            return False
        self.clock.now = due
        self.settle()
        return True

    def _turn(self) -> None:
        self._engine.turn()
        error, self._executor.error = self._executor.error, None
        if error:
            raise error
        if self._engine.board is None:
            raise RuntimeError("Headrace's engine failed. The captured log has the cause.")

    def _ask(self, command: Command) -> int:
        reply = self._engine.submit(command, receipts.current_ticket.get())
        if get_ident() != self._thread:
            self._executor.news.put(None)
        else:
            while not reply.done():
                self._turn()
        return reply.result()

    def _open_agent(self) -> Executor:
        from headrace.app.task_server import TaskServer
        from headrace.executors.local.executor import LocalExecutor

        backend, resources = self.backend, self._resources
        resources.enter_context(closing(TaskServer(backend, None, 0)))
        token_for = partial(attempt_token, backend.database.workspace)
        agent = resources.enter_context(closing(LocalExecutor(backend.home, token_for, Leader(), mounts=True)))
        resources.callback(self._stop_processes)
        return agent

    def _stop_processes(self) -> None:
        self._executor.stop_processes()
        while self._executor.processes:
            self._executor.await_process()
            self._engine.turn()
            self._executor.stop_processes()
