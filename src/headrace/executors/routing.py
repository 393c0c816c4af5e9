"""Sends each attempt's orders to the place that has it, and none from a leader that has been deposed."""

from collections.abc import Callable, Mapping

from headrace.executors.base import Executor
from headrace.model.clock import system_clock
from headrace.model.work import Ending, Launch, Outcome

_OUT_OF_REACH = "The task was started on a machine that the leader cannot reach. Only tasks on Ray follow a leader."


class Router:
    def __init__(self, usual: Executor, elsewhere: Mapping[int, Executor], confirm_lead: Callable[[], None]) -> None:
        self._usual = usual
        self._elsewhere = elsewhere
        self._confirm_lead = confirm_lead

    def attach(self, report: Callable[[Outcome], None]) -> None:
        for executor in {self._usual, *self._elsewhere.values()}:
            executor.attach(report)

    def start(self, launch: Launch, *, resumed: bool) -> None:
        # The process may have been paused since the commit.
        self._confirm_lead()
        self._of(launch.attempt_id).start(launch, resumed=resumed)

    def stop(self, attempt_id: int) -> None:
        self._of(attempt_id).stop(attempt_id)

    def release(self, attempt_id: int) -> None:
        self._of(attempt_id).release(attempt_id)

    def _of(self, attempt_id: int) -> Executor:
        return self._elsewhere.get(attempt_id, self._usual)


class OutOfReach:
    """Stands for the agent of another home, or for a Ray cluster that this leader was not given."""

    def attach(self, report: Callable[[Outcome], None]) -> None:
        self._report = report

    def start(self, launch: Launch, *, resumed: bool) -> None:
        self.stop(launch.attempt_id)

    def stop(self, attempt_id: int) -> None:
        self._report(Outcome(attempt_id, Ending.LOST, system_clock(), output={"error": _OUT_OF_REACH}))

    def release(self, attempt_id: int) -> None:
        """There is nobody to tell."""
