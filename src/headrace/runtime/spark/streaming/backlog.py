"""Adds up what the task's loads have yet to read, for health rules."""

import threading
import time
from collections.abc import Sequence

from headrace.runtime import spark
from headrace.runtime.spark.streaming.sources import Waiting

_SECONDS_BETWEEN_REPORTS = 1
_lock = threading.Lock()
_by_load: dict[object, Sequence[Waiting]] = {}
_reported_at = -float("inf")


def measured(waiting: Sequence[Waiting]) -> dict[str, float]:
    sums = {name: sum(each.size.get(name, 0) for each in waiting) for name in ("FILES", "BYTES", "RECORDS")}
    now = time.time()
    return sums | {"SECONDS": max([0, *(now - each.since for each in waiting if each.since)])}


def report(load: object, waiting: Sequence[Waiting]) -> None:
    global _reported_at
    with _lock:
        _by_load[load] = waiting
        if time.monotonic() - _reported_at < _SECONDS_BETWEEN_REPORTS:
            return
        _reported_at = time.monotonic()
        values = measured([each for batches in _by_load.values() for each in batches])
    for name, value in values.items():
        for listener in spark.backlog_listeners:
            listener(f"headrace.STREAMING_BACKLOG_{name}", value)


def forget(load: object) -> None:
    with _lock:
        _by_load.pop(load, None)
