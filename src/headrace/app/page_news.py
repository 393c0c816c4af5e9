"""Lets the pages of every server follow the leader's commits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Event

from headrace.model.threads import alongside
from headrace.rules.step import Step
from headrace.store.database import Bell, Peers
from headrace.web.changes import Changes, topics_of

_PAUSE_SECONDS = 0.1


@contextmanager
def spreading(peers: Peers, changes: Changes) -> Iterator[Callable[[Step], None]]:
    """Gives the engine's listener."""
    if not peers.many_servers:
        yield changes.note_commit
        return
    news, stopped = SimpleQueue[set[str]](), Event()

    def note_commit(step: Step) -> None:
        if topics := topics_of(step):
            news.put(topics)

    def spread() -> None:
        while topics := news.get():
            peers.ring(Bell.PAGES, " ".join(topics.union(*(news.get() for _ in range(news.qsize())))))
            if stopped.wait(_PAUSE_SECONDS):
                return

    def stop() -> None:
        stopped.set()
        news.put(set())

    with (
        alongside("page-news", spread, stop),
        peers.listening(Bell.PAGES, lambda note: changes.wake(note.split() or None)),
    ):
        yield note_commit
