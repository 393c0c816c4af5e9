"""What the supervisor needs of the watcher of one trigger."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from headrace.lakehouse import privileges
from headrace.lakehouse.catalog import Catalog
from headrace.model.access import Caller
from headrace.model.clock import Clock
from headrace.model.errors import NotFoundError
from headrace.model.home import Home
from headrace.model.limits import Quotas
from headrace.model.triggers import JobTrigger
from headrace.store import jobs, triggers
from headrace.store.database import Database


@dataclass(frozen=True)
class Surroundings:
    database: Database
    catalog: Catalog
    home: Home
    clock: Clock
    wake_engine: Callable[[], None]
    quotas: Quotas = field(default_factory=Quotas)


class Watch(ABC):
    """One thread at a time calls it. Making it touches nothing, since only a look may be slow or fail."""

    def __init__(self, trigger: JobTrigger, surroundings: Surroundings) -> None:
        self.trigger = trigger
        """As it was when this watch was made or last changed it. Its target never changes."""
        self.surroundings = surroundings
        self.has_events = False
        """Set by the supervisor before each look: whether events are coming for all of `folders`."""

    @abstractmethod
    def folders(self) -> Collection[Path]:
        """The local folders in which an event, at any depth, prompts a look. They need not exist.

        It is asked after each look, also a failed one. A full look follows when events for a new folder have begun.
        """

    @abstractmethod
    def look(self, paths: Collection[Path] | None) -> float | None:
        """Stores what has changed, and gives the seconds after which it wants another look, if before the next poll.

        `paths` are those that events named, spelled as below `folders`; the look that it asked for may have none.
        None asks for a full look, as the first one, each poll and the one after a failure do.
        What it raises becomes the trigger's error, until a look goes well.
        """

    def run_as(self, connection: Connection) -> Caller:
        """A trigger sees only what its job's identity may read."""
        return privileges.job_identity(connection, jobs.load_job(connection, self.trigger.job_id))

    @contextmanager
    def changing(self) -> Iterator[tuple[Connection, JobTrigger]]:
        """The one transaction in which the changes and the new position are stored. It wakes the engine."""
        with self.surroundings.database.write() as connection:
            if (trigger := triggers.find(connection, self.trigger.trigger_id)) is None:
                raise NotFoundError("The trigger has been removed.")
            due_before = trigger.due_time
            yield connection, trigger
            triggers.save(connection, trigger)
        self.trigger = trigger
        if trigger.due_time != due_before:
            self.surroundings.wake_engine()
