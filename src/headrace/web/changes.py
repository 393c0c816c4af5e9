"""Tells open pages that something they show has changed. It carries no data: a page then asks for itself again."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from threading import Lock

from headrace.rules.step import Step


def topics_of(step: Step) -> set[str]:
    topics = {f"run:{attempt.run_id}" for attempt in step.attempts.values()}
    topics |= {f"job:{live.run.job_id}" for live, _ in (*step.started, *step.ended)}
    for run in step.runs.values():
        topics |= {"runs", f"run:{run.run_id}", f"job:{run.job_id}"}
    return topics


class Changes:
    """A topic is `run:ID`, `job:ID`, or `runs` for the state of any run."""

    def __init__(self) -> None:
        self.closed = False
        self.latest = time.time_ns()
        """Differs after every change, and after a restart."""
        self._lock = Lock()
        self._followers: dict[Callable[[], object], str] = {}

    def note_commit(self, step: Step) -> None:
        if topics := topics_of(step):
            self.wake(topics)

    def wake(self, topics: Collection[str] | None = None) -> None:
        """From any thread. Without `topics`, anything may have changed."""
        with self._lock:
            self.latest += 1
            woken = [wake for wake, topic in self._followers.items() if topics is None or topic in topics]
        for wake in woken:
            wake()

    def close(self) -> None:
        """Ends the streams, which would otherwise hold up the server's exit."""
        self.closed = True
        self.wake()

    @contextmanager
    def following(self, topic: str) -> Iterator[asyncio.Event]:
        loop, changed = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            # The loop may have closed, and the engine's thread must not fail for that.
            with suppress(RuntimeError):
                if not changed.is_set():
                    loop.call_soon_threadsafe(changed.set)

        with self._lock:
            self._followers[wake] = topic
        try:
            yield changed
        finally:
            with self._lock:
                del self._followers[wake]
