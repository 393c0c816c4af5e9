"""One round of a run along a time axis. Positions are percentages of its length."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from headrace.model.records import Attempt
from headrace.web.run_layer import Layer
from headrace.web.words import duration, look

_ITERATIONS_SHOWN = 50
_MOST_TICKS = 5
_TICK_STEPS_MS = [
    *(step * scale for scale in (1, 10, 100, 1_000) for step in (1, 2, 5)),
    *(step * 1_000 for step in (10, 20, 30)),
    *(step * 60_000 for step in (1, 2, 5, 10, 20, 30)),
    *(step * 3_600_000 for step in (1, 2, 6, 12, 24)),
]
# So that work of a few milliseconds can still be seen.
_THINNEST = 0.3


class Bar(NamedTuple):
    shape: str
    """That of a state, or `waiting`."""
    start: float
    length: float
    title: str


class Row(NamedTuple):
    attempts: list[Attempt]
    """Of one task or iteration, oldest first."""
    bars: list[Bar]
    critical: bool


@dataclass(frozen=True)
class Timeline:
    queue: Bar | None
    """The run's own wait."""
    rows: list[Row]
    ticks: list[tuple[float, str]]
    hidden_iterations: int


class _Axis:
    def __init__(self, start: int, end: int) -> None:
        self.start, self.end, self.span = start, end, max(1, end - start)

    def bar(self, shape: str, start: int, end: int, what: str) -> Bar:
        end = end or self.end
        length = max(_THINNEST, 100 * (end - start) / self.span)
        left = min(100 * (start - self.start) / self.span, 100 - length)
        return Bar(shape, round(left, 2), round(length, 2), f"{what}: {duration(end - start)}")

    def ticks(self) -> list[tuple[float, str]]:
        step = next((each for each in _TICK_STEPS_MS if self.span <= each * _MOST_TICKS), self.span // _MOST_TICKS)
        return [(round(100 * at / self.span, 2), duration(at) if at else "0") for at in range(0, self.span, step)]


def timeline_of(layer: Layer, now: int) -> Timeline:
    shown = layer.round
    axis = _Axis(shown.start_time, shown.end_time or now)
    tries: dict[str, dict[int | None, list[Attempt]]] = defaultdict(dict)
    for attempt in layer.history.attempts:
        if attempt.round == shown.number and attempt.ready_time:
            tries[attempt.task_key].setdefault(attempt.iteration, []).append(attempt)
    critical = critical_path(layer, now)
    rows, hidden = [], 0
    for key, task in layer.plan.tasks.items():
        iterations = list(tries[task.nested.key].values()) if task.nested else []
        hidden += len(iterations[_ITERATIONS_SHOWN:])
        for attempts in (*tries[key].values(), *iterations[:_ITERATIONS_SHOWN]):
            rows.append(Row(attempts, list(_bars(axis, attempts)), attempts[0].task_key in critical))
    waited = shown.admitted_time != shown.start_time
    queue = axis.bar("waiting", shown.start_time, shown.admitted_time, "In the queue") if waited else None
    return Timeline(queue, rows, axis.ticks(), hidden)


def critical_path(layer: Layer, now: int) -> set[str]:
    """The task that ended last, the one that it waited longest for, and so on upwards."""
    own = {key: attempt for key, attempt in layer.attempts.items() if not layer.is_kept(attempt)}
    position = {key: number for number, key in enumerate(own)}

    def lateness(key: str) -> tuple[int, int]:
        return own[key].end_time or now, position[key]

    path, candidates = set(), [key for key, attempt in own.items() if attempt.ready_time]
    while candidates:
        last = max(candidates, key=lateness)
        path.add(last)
        candidates = [key for key in layer.plan.parents[last] if key in own]
    return path


def _bars(axis: _Axis, attempts: list[Attempt]) -> Iterator[Bar]:
    previous_end = 0
    for attempt in attempts:
        ready = min(attempt.ready_time, attempt.end_time or axis.end)
        if 0 < previous_end < ready:
            yield axis.bar("waiting", previous_end, ready, "Before the retry")
        if ready < (attempt.start_time or axis.end):
            yield axis.bar("waiting", ready, attempt.start_time, "Waiting for a slot")
        if attempt.start_time:
            state = look(attempt.status)
            what = f"Attempt {attempt.number + 1}, {state.label.lower()}"
            yield axis.bar(state.shape, attempt.start_time, attempt.end_time, what)
        previous_end = attempt.end_time
