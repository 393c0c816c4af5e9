"""How whoever saves a job reaches the supervisor, in this process or another."""

import time
from collections.abc import Collection
from contextlib import suppress

from headrace.model.errors import UnavailableError
from headrace.model.triggers import WATCHED
from headrace.store import triggers
from headrace.store.database import Bell, Database

_BASELINE_WAIT_SECONDS = 3
_PAUSE_SECONDS = 0.01


def ring(database: Database) -> bool:
    """Says whether a supervisor is listening."""
    return database.peers.ring(Bell.WATCHERS)


def await_baselines(database: Database, job_ids: Collection[int]) -> None:
    """What lands after this is new, whatever its timestamps say. A slow location is left to go by those."""
    deadline = time.monotonic() + _BASELINE_WAIT_SECONDS
    # The jobs are saved, and after a 503 a client would create them again.
    with suppress(UnavailableError):
        for job_id in job_ids:
            while time.monotonic() < deadline and _lacks_baseline(database, job_id):
                time.sleep(_PAUSE_SECONDS)


def _lacks_baseline(database: Database, job_id: int) -> bool:
    with database.read() as connection:
        return any(
            each.kind in WATCHED and not (each.seen or each.error) for each in triggers.of_job(connection, job_id)
        )
