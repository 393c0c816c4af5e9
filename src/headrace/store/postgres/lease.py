"""The lease that makes one process the leader. Only the database's clock counts."""

import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from headrace.model.errors import NotLeadingError, UnavailableError
from headrace.store.database import Database, Lead
from headrace.store.postgres.connections import LOCK_CLASS, TAKE_WRITE_LOCK, WRITE_LOCK, Line

RENEWAL_SECONDS = 1
_LEASE_SECONDS = 5
_NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
_EXPIRY = f"{_NOW} + {_LEASE_SECONDS * 1000}"

# A holder whose connection has closed need not be waited for. After a restart of PostgreSQL it gets the first word.
_IS_FREE = f"""(
    lease.expiry_time = 0 OR pg_postmaster_start_time() < clock_timestamp() - interval '{2 * RENEWAL_SECONDS}s'
    AND (lease.expiry_time < {_NOW} OR lease.holder NOT IN (SELECT pid FROM pg_stat_activity))
)"""
# One message, so that a process which is paused halfway holds no lock. The clock keeps epochs rising after a restore.
_TAKE = f"""{TAKE_WRITE_LOCK};
    INSERT INTO lease (lease_id, epoch, expiry_time, holder) VALUES (1, {_NOW}, {_EXPIRY}, pg_backend_pid())
    ON CONFLICT (lease_id) DO UPDATE
    SET epoch = greatest(excluded.epoch, lease.epoch + 1), expiry_time = excluded.expiry_time, holder = excluded.holder
    WHERE {_IS_FREE} RETURNING epoch
"""


def holders_of(lock: int) -> str:
    return f"""
        SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = {LOCK_CLASS} AND objid = {lock} AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    """


# A process that is paused or cut off in the middle of a write would stop every other writer. A server that is merely
# slow still speaks on another of its connections.
END_SILENT_WRITER = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity writer
    WHERE pid IN ({holders_of(WRITE_LOCK)}) AND wait_event_type = 'Client' AND NOT EXISTS (
        SELECT FROM pg_stat_activity other WHERE other.application_name = writer.application_name
        AND other.query_start > clock_timestamp() - interval '{_LEASE_SECONDS}s'
    )
"""


def try_to_take(line: Line, fenced: Callable[[int], Database]) -> "Lease | None":
    if line.ask(f"SELECT true FROM lease WHERE NOT {_IS_FREE}"):
        return None
    line.ask(END_SILENT_WRITER)
    asked = time.monotonic()
    epoch = line.ask(_TAKE)
    return Lease(line, epoch, fenced(epoch), asked) if epoch else None


class Lease(Lead):
    def __init__(self, line: Line, epoch: int, database: Database, asked: float) -> None:
        self.epoch = epoch
        self.database = database
        self.lost = False
        self._line = line
        self._renewed = asked
        self._closing = Event()
        self._thread = Thread(target=self._keep, name="lease", daemon=True)
        self._thread.start()

    def confirm(self) -> None:
        if time.monotonic() - self._renewed > 2 * RENEWAL_SECONDS:
            self._renew()
        if self.lost:
            raise NotLeadingError("Another server leads now.")

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        with suppress(UnavailableError):
            self._line.ask(f"UPDATE lease SET expiry_time = 0 WHERE epoch = {self.epoch}")

    def _keep(self) -> None:
        while not self.lost and not self._closing.wait(RENEWAL_SECONDS):
            with suppress(UnavailableError):
                self._renew()

    def _renew(self) -> None:
        asked = time.monotonic()
        renewal = f"UPDATE lease SET expiry_time = {_EXPIRY}, holder = pg_backend_pid() WHERE epoch = {self.epoch}"
        if self._line.ask(f"{renewal} RETURNING true"):
            self._renewed = asked
        else:
            self.lost = True
