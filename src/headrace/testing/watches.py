"""The watchers of file arrival and table update triggers, which look when told to and have no threads."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from headrace.model.clock import system_clock
from headrace.model.errors import HeadraceError
from headrace.model.triggers import WATCHED, JobTrigger, Kind
from headrace.runtime.object_stores import is_s3
from headrace.service.backend import Backend
from headrace.triggers.supervisor import watch_class
from headrace.triggers.watch import Surroundings, Watch


class Watches:
    def __init__(self, backend: Backend, wake_engine: Callable[[], None]) -> None:
        self._surroundings = Surroundings(backend.database, backend.catalog, backend.home, backend.clock, wake_engine)
        self._watches: dict[int, Watch] = {}

    def add(self, trigger: JobTrigger) -> None:
        """What is there now is not news. A watch tells that by timestamps, and those are from the real clock."""
        if trigger.kind not in WATCHED or trigger.trigger_id in self._watches:
            return
        if trigger.kind is Kind.FILE_ARRIVAL and is_s3(trigger.body["url"]):
            raise ValueError(f"A test cannot watch {trigger.body['url']}. Give it a target or variable with a volume.")
        now = system_clock()
        watch = watch_class(trigger.kind)(
            replace(trigger, created_time=now), replace(self._surroundings, clock=lambda: now)
        )
        _look(watch)
        watch.surroundings, watch.trigger = self._surroundings, replace(watch.trigger, created_time=now)
        self._watches[trigger.trigger_id] = watch

    def look(self) -> None:
        for watch in self._watches.values():
            _look(watch)


def _look(watch: Watch) -> None:
    # The table or volume may be one that the test has yet to make.
    with suppress(HeadraceError):
        while (again := watch.look(None)) is not None:
            time.sleep(again)
