"""`headrace backup`: a copy of a live home, in SQLite and with its own files, on which a server can be started.

The database is copied first, so all that a finished attempt wrote is in the copy. The files are newer, and may hold
the work of attempts that it has yet to start. Their runs end in the copy, or that work would be done twice.
"""

import os
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from headrace.executors.local.spool import Spool
from headrace.lakehouse import sharing
from headrace.lakehouse.copying import copy_entry, copy_tables, tables_in_s3
from headrace.lakehouse.workspace import locked
from headrace.model import states
from headrace.model.clock import system_clock
from headrace.model.errors import InvalidParameterError, UnavailableError
from headrace.model.home import Home
from headrace.model.plan import JobPlan
from headrace.model.records import Attempt
from headrace.model.states import Code
from headrace.rules.live_run import LiveRun
from headrace.rules.progress import abandon
from headrace.rules.reference_values import Site
from headrace.rules.step import Step
from headrace.store import inbox, placements, runs, shared_folder
from headrace.store.database import Database
from headrace.store.opening import open_database
from headrace.store.sqlite import SqliteDatabase

_MOVED_ON = states.errored(
    Code.INTERNAL_ERROR, "This home was restored from a backup, and the run went on while that was being taken."
)


@dataclass(frozen=True)
class Backup:
    folder: Path
    left_out: list[str]
    """The tables and volumes that were dropped while it was taken."""
    in_s3: list[str]
    """The tables that it names and does not hold."""


def back_up(home: Home, url: str | None, destination: Path) -> Backup:
    if not home.has_store:
        raise InvalidParameterError(f"There is no home at {home.root}.")
    try:
        with closing(open_database(home, url)) as live:
            sharing.settle(home, live, None, needed=False)
            folder = _checked(home, destination.expanduser())
            partial = Path(tempfile.mkdtemp(prefix=".headrace-partial-", dir=folder.parent))
            try:
                left_out = _copy(home, live, Home(partial))
                in_s3 = tables_in_s3(live)
                os.sync()
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
        os.sync()
    except OSError as error:
        raise UnavailableError(f"Cannot back up to {destination}: {error}") from None
    return Backup(folder, left_out, in_s3)


def _checked(home: Home, destination: Path) -> Path:
    if os.path.lexists(destination):
        raise InvalidParameterError(f"{destination} exists already. Name a new folder.")
    folder = destination.resolve()
    for own in (home.root, home.shared):
        if folder.is_relative_to(own):
            raise InvalidParameterError(f"{destination} is inside the home. Name a folder outside {own}.")
    if not folder.parent.is_dir():
        raise InvalidParameterError(f"The folder {folder.parent} does not exist.")
    return folder


def _copy(home: Home, live: Database, copy: Home) -> list[str]:
    home.create()
    live.copy_to(copy.database)
    _copy_files(home, copy)
    copy.create()
    with closing(SqliteDatabase(copy.database)) as copied:
        left_out = copy_tables(home, live, copy, copied)
        with live.read() as now, copied.write() as then:
            _end_runs_that_went_on(now, then)
            inbox.discard_all(then)
            placements.forget_all(then)
            shared_folder.record(then, None)
    # Left open, as after a crash: the copy has no journals, so its agent must not start what was running.
    Spool(copy).open()
    return left_out


def _copy_files(home: Home, copy: Home) -> None:
    database = {*home.root.glob(f"{home.database.name}*"), *home.root.glob(f"{home.database_url.name}*")}
    database.add(home.database.with_suffix(".lock"))
    of_this_machine = {home.run, home.spool, home.environments, home.repositories, home.root / "lost+found"}
    shared = set(sharing.shared_entries(home))
    of_sharing = {home.shared_link, home.root / sharing.MARKER, *(home.root / entry.name for entry in shared)}
    own = set(home.root.iterdir()) - database - of_this_machine - of_sharing
    synced = {home.workspace, home.synced}
    # A deploy changes the two together.
    with locked(home):
        for entry in synced:
            copy_entry(entry.resolve(), copy.root / entry.name)
    # One of the home's own folders may be a link to another disk, which the copy must not share.
    for entry in (own | shared) - synced - {home.tables}:
        copy_entry(entry.resolve(), copy.root / entry.name)


def _end_runs_that_went_on(now: Connection, then: Connection) -> None:
    active = {run.run_id: run for run in runs.active_runs(then)}
    attempts = {run_id: runs.attempts_of(then, run_id) for run_id in active}
    owners = {attempt.attempt_id: run_id for run_id in active for attempt in attempts[run_id]}

    def outermost(run_id: int) -> int:
        """A run and those of its Run Job tasks wait for each other, so they end together."""
        parent = owners.get(active[run_id].parent_attempt_id or 0)
        return outermost(parent) if parent else run_id

    went_on = {outermost(each) for each in active if _started(runs.attempts_of(now, each)) != _started(attempts[each])}
    step = Step(system_clock(), Site(0, ""), runs.last_id(then))
    for run_id, run in active.items():
        if outermost(run_id) in went_on:
            by_id = {attempt.attempt_id: attempt for attempt in attempts[run_id]}
            abandon(LiveRun(run, JobPlan({}, {}, {}, {}, {}), by_id), step, _MOVED_ON)
    runs.save(then, step.runs.values(), step.attempts.values(), {}, stored_id=step.last_id, latest_id=step.last_id)


def _started(attempts: list[Attempt]) -> set[int]:
    return {attempt.attempt_id for attempt in attempts if attempt.start_time}
