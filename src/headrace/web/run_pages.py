"""One page of a list of runs. It is anchored at a run, so that new runs do not shift it."""

from collections.abc import Callable
from dataclasses import dataclass

from headrace.model.records import Run
from headrace.store.pages import Window


@dataclass(frozen=True)
class RunPage:
    runs: list[Run]
    """Newest first."""
    newer: int | None
    """The `after` of the page of newer runs."""
    older: int | None
    """The `before` of the page of older runs."""


def run_page(find: Callable[[Window], list[Run]], size: int, before: int | None, after: int | None) -> RunPage:
    if after is not None:
        found = find(Window(size + 1, after, backwards=True))
        if len(found) > size:
            return RunPage(found[:size][::-1], found[size - 1].run_id, found[0].run_id)
        before = None
    found = find(Window(size + 1, before))
    return RunPage(found[:size], before and before - 1, found[size - 1].run_id if len(found) > size else None)


def time_taken(run: Run, now: int) -> int:
    """Without the time in the queue, or between repairs."""
    return sum((each.end_time or now) - each.admitted_time for each in run.rounds if each.admitted_time)
