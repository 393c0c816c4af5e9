"""Keeps a lookout for each stored trigger that needs one. Only a server has a supervisor."""

import logging
from contextlib import ExitStack
from threading import Event, Thread
from typing import TYPE_CHECKING

from headrace.model.triggers import WATCHED, JobTrigger, Kind
from headrace.store import triggers
from headrace.store.database import Bell
from headrace.triggers.watch import Surroundings, Watch

if TYPE_CHECKING:
    from headrace.triggers.events import Events
    from headrace.triggers.lookout import Lookout

_log = logging.getLogger(__name__)

# The bell goes unrung if a command is killed right after it has saved a job.
_REREAD_SECONDS = 10


class Supervisor:
    def __init__(self, surroundings: Surroundings, poll_seconds: float) -> None:
        self._surroundings = surroundings
        self._poll_seconds = poll_seconds
        self._lookouts: dict[int, Lookout] = {}
        self._events: Events | None = None
        self._closing = False
        self._rung = Event()
        self._listening = ExitStack()
        self._listening.enter_context(surroundings.database.peers.listening(Bell.WATCHERS, lambda _: self._rung.set()))
        self._thread = Thread(target=self._run, name="supervisor", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A look that is under way is abandoned. The next server finds what it has not stored."""
        self._closing = True
        self._rung.set()
        self._thread.join()
        self._listening.close()
        if self._events:
            self._events.close()
        for lookout in self._lookouts.values():
            lookout.stop()

    def _run(self) -> None:
        while not self._closing:
            try:
                self._follow_store()
            except Exception:
                _log.exception("watching_failed")
            self._rung.wait(_REREAD_SECONDS)
            self._rung.clear()

    def _follow_store(self) -> None:
        with self._surroundings.database.read() as connection:
            stored = {trigger.trigger_id: trigger for trigger in triggers.of_kinds(connection, WATCHED)}
        for trigger_id in self._lookouts.keys() - stored.keys():
            self._lookouts.pop(trigger_id).stop()
        for trigger_id, trigger in stored.items():
            if trigger_id in self._lookouts:
                self._lookouts[trigger_id].report_if_hung()
            else:
                self._lookouts[trigger_id] = self._lookout(trigger)

    def _lookout(self, trigger: JobTrigger) -> "Lookout":
        from headrace.triggers.events import Events
        from headrace.triggers.lookout import Lookout

        self._events = self._events or Events()
        return Lookout(watch_class(trigger.kind)(trigger, self._surroundings), self._events, self._poll_seconds)


def watch_class(kind: Kind) -> type[Watch]:
    if kind is Kind.FILE_ARRIVAL:
        from headrace.triggers.files import FileWatch

        return FileWatch
    from headrace.triggers.tables import TableWatch

    return TableWatch
