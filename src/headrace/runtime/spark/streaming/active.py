"""`spark.streams`."""

import threading
from typing import NoReturn

from pyspark.errors import IllegalArgumentException

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark.streaming.query import StreamingQuery

_STOP_SECONDS = 5


class StreamingQueryManager:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._started: list[StreamingQuery] = []
        self._ended: list[StreamingQuery] = []

    @property
    def active(self) -> list[StreamingQuery]:
        return [query for query in self._started if query.isActive]

    def get(self, id: str) -> StreamingQuery | None:
        return next((query for query in self.active if query.id == str(id)), None)

    def awaitAnyTermination(self, timeout: float | None = None) -> bool | None:
        with self._changed:
            ended = list(self._changed.wait_for(lambda: self._ended, timeout))
        for query in reversed(ended):
            query._raise_error()
        return None if timeout is None else bool(ended)

    def resetTerminated(self) -> None:
        with self._changed:
            self._ended = []

    def addListener(self, listener: object) -> NoReturn:
        raise UnsupportedError("StreamingQueryListener. Read a query's recentProgress")

    def _make_room(self, load_id: str | None, name: str | None) -> None:
        """As in Spark, a stream that is started again replaces its earlier run."""
        if load_id and (earlier := self.get(load_id)):
            earlier.stop()
        if name and any(query.name == name for query in self.active):
            raise IllegalArgumentException(f"Cannot start query with name {name}: one with that name is active.")

    def _start(self, query: StreamingQuery) -> None:
        with self._changed:
            query._start(self._on_end)
            self._started.append(query)

    def _on_end(self, query: StreamingQuery) -> None:
        with self._changed:
            self._ended.append(query)
            self._changed.notify_all()

    def _await_all(self) -> None:
        """Raises the first failure that the task's code has not been told of."""

        def unseen() -> list[StreamingQuery]:
            return [query for query in self._started if query._error and not query._is_error_seen]

        with self._changed:
            self._changed.wait_for(lambda: not self.active or unseen())
        for query in unseen():
            query._raise_error()

    def _stop_all(self) -> None:
        active = self.active
        for query in active:
            query._ask_to_stop()
        for query in active:
            query._thread.join(_STOP_SECONDS)


streams = StreamingQueryManager()
