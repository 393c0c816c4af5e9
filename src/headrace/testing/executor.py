"""Runs each attempt as its act says: by script, or in a process whose end then waits for the virtual clock."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from queue import SimpleQueue

from headrace.executors import scripted
from headrace.executors.base import Executor
from headrace.model.clock import Clock, system_clock
from headrace.model.work import Ending, Launch, Outcome
from headrace.testing.acts import Act

_PROCESSES_AT_ONCE = 8


class MixedExecutor(scripted.ScriptedExecutor):
    def __init__(self, clock: Clock, act_of: Callable[[Launch], Act], open_agent: Callable[[], Executor]) -> None:
        super().__init__(clock, lambda launch: self._act._scripted)
        self._act_of = act_of
        self._open_agent = open_agent
        self._agent: Executor | None = None
        self._waiting: deque[Launch] = deque()
        self.processes: dict[int, Launch] = {}
        self.news: SimpleQueue[Outcome | None] = SimpleQueue()
        """From other threads. None only wakes the test's."""
        self.error: BaseException | None = None
        """That of a script. The engine would take it for a failed commit, and try again."""

    def start(self, launch: Launch, *, resumed: bool) -> None:
        if launch.attempt_id not in self.running and launch.attempt_id not in self.unreleased:
            try:
                self._act = self._act_of(launch)
            except BaseException as error:
                self.error = error
                return
            if self._act._is_real:
                self._waiting.append(launch)
        super().start(launch, resumed=resumed)
        self._start_processes()

    def stop(self, attempt_id: int) -> None:
        self._waiting = deque(launch for launch in self._waiting if launch.attempt_id != attempt_id)
        if self._agent and attempt_id in self.processes:
            self._agent.stop(attempt_id)
        super().stop(attempt_id)

    def stop_processes(self) -> None:
        self._waiting.clear()
        for attempt_id in self.processes:
            self.stop(attempt_id)

    def await_process(self) -> None:
        """Returns when one has ended, or has asked something of the engine."""
        outcome = self.news.get()
        if outcome and self._agent and (launch := self.processes.pop(outcome.attempt_id, None)):
            self._agent.release(outcome.attempt_id)
            if (planned := self.running.get(outcome.attempt_id)) and planned.ending != Ending.TIMED_OUT:
                self.running[outcome.attempt_id] = replace(
                    outcome, end_time=planned.end_time, code_start_time=launch.start_time
                )
            self._start_processes()

    def _start_processes(self) -> None:
        while self._waiting and len(self.processes) < _PROCESSES_AT_ONCE:
            if self._agent is None:
                self._agent = self._open_agent()
                self._agent.attach(self.news.put)
            launch = self._waiting.popleft()
            self.processes[launch.attempt_id] = launch
            deadline = launch.deadline and launch.deadline - launch.start_time + system_clock()
            self._agent.start(replace(launch, deadline=deadline), resumed=False)
