"""What a server counts for `/metrics`, from the engine's commits.

These are plain numbers, so that the server starts without importing Prometheus' client and the engine takes no lock.
"""

import logging
from bisect import bisect_left
from dataclasses import dataclass, field

from headrace.engine.loop import Engine
from headrace.model.records import Attempt, Run, RunType, Trigger
from headrace.model.states import Result
from headrace.rules.live_run import LiveRun
from headrace.rules.step import Step
from headrace.rules.triggers.lag import timed_fire_due_time

_log = logging.getLogger(__name__)

BUCKET_MS = (5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000, 300_000, 900_000, 3_600_000)


@dataclass(slots=True)
class Durations:
    counts: list[int] = field(default_factory=lambda: [0] * (len(BUCKET_MS) + 1))
    """For each bucket alone. The last is of those that fit none."""
    total_ms: int = 0

    def add(self, milliseconds: int) -> None:
        self.counts[bisect_left(BUCKET_MS, milliseconds)] += 1
        # The clock may have been set back.
        self.total_ms += max(0, milliseconds)


class Metrics:
    """SQL statements run like jobs, but are left out here as in every list of runs."""

    def __init__(self, engine: Engine | None = None) -> None:
        self.runs: dict[str, int] = dict.fromkeys(Result, 0)
        self.attempts: dict[str, int] = dict.fromkeys(Result, 0)
        self.scheduling_delay = Durations()
        self.setup = Durations()
        self.trigger_lag = Durations()
        self.engine = engine
        self._last_id = 0

    def note_commit(self, step: Step) -> None:
        try:
            self._note(step)
        except Exception:
            # The engine would take it for a failed commit.
            _log.exception("metrics_failed")

    def _note(self, step: Step) -> None:
        for live, attempt in step.started:
            if attempt and _is_counted(live) and live.plan.task(attempt.task_key).needs_process:
                self.scheduling_delay.add(attempt.start_time - attempt.ready_time)
        for live, attempt in step.ended:
            if _is_counted(live):
                self._note_end(live.run, attempt)
        for run in step.runs.values():
            if run.trigger is Trigger.PERIODIC and run.run_id > self._last_id and run.start_time == step.now:
                self._note_fire(run, step)
        self._last_id = step.last_id

    def _note_end(self, run: Run, attempt: Attempt | None) -> None:
        if result := (attempt or run).status.result:
            (self.attempts if attempt else self.runs)[result] += 1
        if attempt and attempt.setup_ms:
            self.setup.add(attempt.setup_ms)

    def _note_fire(self, run: Run, step: Step) -> None:
        live = self.engine.board.runs.get(run.run_id) if self.engine and self.engine.board else None
        # A run that was skipped has left the board already.
        live = live or next(each for each, _ in step.ended if each.run is run)
        due = timed_fire_due_time(live.plan.settings, (run.cause or {})["time"], run.start_time)
        self.trigger_lag.add(run.start_time - due)


def _is_counted(live: LiveRun) -> bool:
    return live.run.run_type is not RunType.STATEMENT
