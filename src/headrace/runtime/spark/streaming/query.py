"""A running stream: one thread that takes batch after batch from the sources to the sink."""

import json
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pyspark.errors import StreamingQueryException

from headrace.model.json import Json
from headrace.model.touches import Touched
from headrace.runtime import touches
from headrace.runtime.spark.streaming import backlog
from headrace.runtime.spark.streaming.batches import Batch, Stream
from headrace.runtime.spark.streaming.checkpoints import Checkpoint
from headrace.runtime.spark.streaming.sinks import Sink
from headrace.runtime.spark.streaming.sources import discard

_POLL_SECONDS = 0.5
_KEPT_PROGRESS = 100


@dataclass(frozen=True)
class Trigger:
    repeats: bool
    limited: bool = True
    """Whether maxFilesPerTrigger and its like count."""
    interval_seconds: float = 0


class Progress(dict[str, Any]):
    """PySpark's can be read both by key and by attribute."""

    def __getattr__(self, name: str) -> Any:
        if name in ("json", "prettyJson"):
            return json.dumps(self, indent=4 if name == "prettyJson" else None)
        if name not in self:
            raise AttributeError(name)
        return self[name]


class StreamingQuery:
    def __init__(self, stream: Stream, sink: Sink, checkpoint: Checkpoint, trigger: Trigger, name: str | None) -> None:
        self.name, self.runId = name, str(uuid.uuid4())
        self._stream, self._sink, self._checkpoint, self._trigger = stream, sink, checkpoint, trigger
        self._progress: deque[Progress] = deque(maxlen=_KEPT_PROGRESS)
        self._changed = threading.Condition()
        self._is_active, self._is_stopping, self._is_busy = True, False, False
        # processAllAvailable counts up the first. A look at the sources that finds nothing sets the second to it.
        self._asked = self._answered = 0
        self._error: StreamingQueryException | None = None
        self._is_error_seen = False
        self._held = ExitStack()
        self.id = self._held.enter_context(checkpoint.held(wait=False))

    @property
    def isActive(self) -> bool:
        return self._is_active

    @property
    def status(self) -> Json:
        busy = self._is_active and self._is_busy
        message = "Processing new data" if busy else "Waiting for data to arrive" if self._is_active else "Stopped"
        return {"message": message, "isDataAvailable": busy, "isTriggerActive": busy}

    @property
    def recentProgress(self) -> list[Progress]:
        return list(self._progress)

    @property
    def lastProgress(self) -> Progress | None:
        return self._progress[-1] if self._progress else None

    def awaitTermination(self, timeout: float | None = None) -> bool | None:
        with self._changed:
            has_ended = self._changed.wait_for(lambda: not self._is_active, timeout)
        self._raise_error()
        return None if timeout is None else has_ended

    def processAllAvailable(self) -> None:
        with self._changed:
            self._asked = asked = self._asked + 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._answered >= asked or not self._is_active)
        self._raise_error()

    def stop(self) -> None:
        """A batch that has begun is finished first."""
        self._ask_to_stop()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def exception(self) -> StreamingQueryException | None:
        self._is_error_seen = (error := self._error) is not None
        return error

    def _raise_error(self) -> None:
        if error := self.exception():
            raise error

    def _ask_to_stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()

    def _start(self, on_end: Callable[["StreamingQuery"], None]) -> None:
        self._thread = threading.Thread(target=self._live, args=(on_end,), name=f"stream {self.id}", daemon=True)
        self._thread.start()

    def _live(self, on_end: Callable[["StreamingQuery"], None]) -> None:
        try:
            with self._held:
                self._run()
        except BaseException as cause:
            error = StreamingQueryException(
                f"[STREAM_FAILED] Query {self.name or self.id} terminated with exception: "
                f"{type(cause).__name__}: {cause}"
            )
            error.__cause__ = cause
            self._error = error
        backlog.forget(self)
        with self._changed:
            self._is_active = False
            self._changed.notify_all()
        on_end(self)

    def _run(self) -> None:
        offsets, trigger = self._checkpoint.offsets, self._trigger
        done = self._sink.last_done(self.id, self._checkpoint.commits)
        records = offsets.up_to(max(done, offsets.last()))
        history = records[: done + 1]
        # A batch that was begun runs again as it was: the sink may have seen a part of it under that number.
        self._run_batches([Batch(record) for record in records[done + 1 :]], history, are_new=False)
        while not self._is_stopping:
            began, asked = time.monotonic(), self._asked
            batches = self._stream.waiting(history, limited=trigger.limited)
            self._run_batches(batches, history, are_new=True, most=1 if trigger.interval_seconds else None)
            if not trigger.repeats:
                # This raises if the sources stopped short of something that they cannot take.
                if batches and not self._is_stopping:
                    self._stream.waiting(history, limited=True)
                return
            if not batches:
                backlog.report(self, [])
            pause = trigger.interval_seconds or (0 if batches else _POLL_SECONDS)
            with self._changed:
                self._answered = self._answered if batches else asked
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: self._is_stopping or self._asked > self._answered, began + pause - time.monotonic()
                )

    def _run_batches(
        self, batches: list[Batch], history: list[Json], *, are_new: bool, most: int | None = None
    ) -> None:
        for index, batch in enumerate(batches[:most]):
            if self._is_stopping:
                return
            self._is_busy = True
            began, batch_id = datetime.now(UTC), len(history)
            backlog.report(self, [part for each in batches[index:] for part in each.parts])
            folder = self._checkpoint.folder
            touches.note(Touched.CHECKPOINT, folder, self._stream.session.locations.shown(folder), batch_id - 1)
            if are_new:
                self._checkpoint.offsets.put(batch_id, batch.record)
            history.append(batch.record)
            inputs = self._stream.inputs([batch.record])
            counts = [rows.count() for rows in inputs.values()]
            needed = self._stream.inputs(history) if self._stream.is_complete else inputs
            self._sink.add(self._stream.result(needed), self.id, batch_id)
            self._checkpoint.commits.put(batch_id, {"sink": self._sink.description, "headrace": touches.attribution})
            self._progress.append(self._described(batch_id, began, counts, batches[index + 1 :]))
            for rows in (*inputs.values(), *needed.values()):
                discard(self._stream.session, rows)
            self._is_busy = False

    def _described(self, batch_id: int, began: datetime, counts: list[int], left: list[Batch]) -> Progress:
        seconds = max((datetime.now(UTC) - began).total_seconds(), 0.001)
        sources = []
        for position, (source, count) in enumerate(zip(self._stream.sources, counts, strict=True)):
            own = [part for each in left for part in each.parts if part.offset is each.record["offsets"][position]]
            size = backlog.measured(own)
            metrics = {"numFilesOutstanding": str(size["FILES"]), "numBytesOutstanding": str(size["BYTES"])}
            sources.append(Progress(description=source.description, numInputRows=count, metrics=metrics))
        return Progress(
            id=self.id,
            runId=self.runId,
            name=self.name,
            timestamp=began.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            batchId=batch_id,
            batchDuration=round(seconds * 1000),
            durationMs={"triggerExecution": round(seconds * 1000)},
            numInputRows=sum(counts),
            processedRowsPerSecond=sum(counts) / seconds,
            stateOperators=[],
            sources=sources,
            sink=Progress(description=self._sink.description, numOutputRows=-1),
        )
