"""Deleting what is past its time. These generators yield after each write, for their caller to pause or to stop."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from headrace.model.environments import Environment
from headrace.model.home import Home
from headrace.model.locks import try_lock
from headrace.model.system_tables import DAY_MS
from headrace.service.backend import Backend
from headrace.store import retention

_ENVIRONMENT_KEPT_MS = 60 * DAY_MS
PAUSE_SECONDS = 0.03
"""SQLite has no queue of writers. One that has waited for a batch tries again within this time."""


def sweep(backend: Backend, days: int, *, only_local: bool = False) -> Iterator[None]:
    now = backend.clock()
    cutoff = now - days * DAY_MS
    while True:
        with backend.database.read() as connection:
            deleted = retention.deleted_run_ids(connection)
            old = [] if deleted else retention.expired(connection, cutoff, only_local=only_local)
        if deleted:
            yield from clear_away(backend, deleted)
        elif old:
            with backend.database.write() as connection:
                # A repair may have begun since.
                retention.delete_runs(connection, retention.expired(connection, cutoff, only_local=False, among=old))
            yield
        else:
            break
    yield from _delete(backend, retention.leftovers(now, cutoff))
    _delete_unused_environments(backend.home, now)


def _delete_unused_environments(home: Home, now: int) -> None:
    for environment in (Environment(lock.with_suffix("")) for lock in home.environments.glob("*.lock")):
        if (lock := try_lock(environment.lock)) is not None:
            with suppress(FileNotFoundError):
                if now - environment.stamp.stat().st_mtime * 1000 > _ENVIRONMENT_KEPT_MS:
                    environment.stamp.unlink()
            if not environment.stamp.exists():
                shutil.rmtree(environment.folder, ignore_errors=True)
            os.close(lock)


def clear_away(backend: Backend, deleted_run_ids: Sequence[int]) -> Iterator[None]:
    while True:
        with backend.database.read() as connection:
            attempt_ids = retention.some_attempts(connection, deleted_run_ids)
        if not attempt_ids:
            break
        # Before the rows, so that a crash leaves no log that nothing names.
        for attempt_id in attempt_ids:
            backend.home.log_file(attempt_id).unlink(missing_ok=True)
            backend.home.recording_file(attempt_id).unlink(missing_ok=True)
        with backend.database.write() as connection:
            retention.delete_attempts(connection, attempt_ids)
        yield
    yield from _delete(backend, retention.last_rows_of(deleted_run_ids))


def _delete(backend: Backend, kinds: Iterable[retention.Leftovers]) -> Iterator[None]:
    for leftovers in kinds:
        while True:
            with backend.database.read() as connection:
                keys = leftovers.some(connection)
            if not keys:
                break
            with backend.database.write() as connection:
                leftovers.delete(connection, keys)
            yield
