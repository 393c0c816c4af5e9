"""The file arrival trigger. Events only say where to look, and the stored paths decide what is new."""

from collections.abc import Collection, Mapping
from pathlib import Path

from sqlalchemy import Connection

from headrace.lakehouse import disk
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.model.json import Json
from headrace.model.triggers import JobTrigger
from headrace.rules.triggers.changes import note_files
from headrace.rules.triggers.waits import DEBOUNCE
from headrace.runtime.object_stores import is_s3
from headrace.store import jobs, seen_files
from headrace.triggers.bucket_files import BucketFiles
from headrace.triggers.file_source import File, Source
from headrace.triggers.file_targets import require_readable
from headrace.triggers.folder_files import FolderFiles
from headrace.triggers.locations import local_folder, volume_of
from headrace.triggers.watch import Surroundings, Watch

OVERWRITE_TAG = "headrace.trigger-on-overwrite"

# No event says that a file has been closed.
_RECHECK_SECONDS = 0.2


class FileWatch(Watch):
    """`seen` has the count of `files`, the `newest_path` with its `newest_time`, and `using_file_events`."""

    def __init__(self, trigger: JobTrigger, surroundings: Surroundings) -> None:
        super().__init__(trigger, surroundings)
        self._source: Source | None = None
        self._unfinished: dict[bytes, File] = {}

    def folders(self) -> Collection[Path]:
        return self._source.folders() if self._source else ()

    def look(self, paths: Collection[Path] | None) -> float | None:
        url, around, started = self.trigger.body["url"], self.surroundings, self.surroundings.clock()
        keys = self._source.keys_of(paths) if self._source and paths is not None else None
        self._require_readable(url)
        if keys is None:
            _refuse_links(around.home, url)
        else:
            keys |= self._unfinished.keys()
        source = self._source = self._source or _source(around.home, url)
        found = source.list(keys)
        with around.database.read() as connection:
            known = seen_files.versions(connection, self.trigger.trigger_id, keys)
        baseline = {} if self.trigger.seen else self._baseline(source, found, started)
        changed = {key: file for key, file in found.items() if known.get(key) != file.version and key not in baseline}
        finished = source.finished(changed)
        arrived = {key: file for key, file in finished.items() if source.is_file(key, file)}
        stored, gone = baseline | finished, known.keys() - found.keys()
        events = self.has_events and bool(self.folders())
        unfinished = {key: file for key, file in changed.items() if key not in finished}
        # A file that grows starts nothing yet, but the changes have not stopped.
        prolongs = self.trigger.body.get(DEBOUNCE) and any(
            self._unfinished.get(key) != unfinished[key] for key in unfinished
        )
        if stored or gone or prolongs or self.trigger.seen.get("using_file_events") != events:
            with self.changing() as (connection, trigger):
                versions = {key: file.version for key, file in stored.items()}
                seen_files.change(connection, trigger.trigger_id, versions, gone)
                count = trigger.seen.get("files", 0) + len(stored.keys() - known.keys()) - len(gone)
                trigger.seen |= {"files": count, "using_file_events": events} | _newest(arrived or baseline)
                if arrived or prolongs:
                    new = arrived if _overwrites_count(connection, trigger) else arrived.keys() - known.keys()
                    note_files(trigger, len(new), around.clock())
        self._unfinished = unfinished
        return _RECHECK_SECONDS if self._unfinished else None

    def _require_readable(self, url: str) -> None:
        try:
            with self.surroundings.database.read() as connection:
                require_readable(connection, self.surroundings.home, url, self.run_as(connection))
        except InvalidParameterError:
            # The files went with their volume, so one that comes back is new.
            if (
                self.trigger.seen.get("files")
                and not is_s3(url)
                and not local_folder(self.surroundings.home, url).exists()
            ):
                with self.changing() as (connection, trigger):
                    gone = seen_files.versions(connection, trigger.trigger_id, None)
                    seen_files.change(connection, trigger.trigger_id, {}, gone)
                    trigger.seen["files"] = 0
            raise

    def _baseline(self, source: Source, found: Mapping[bytes, File], started: int) -> dict[bytes, File]:
        """The files that were there before the trigger, as far as their times tell."""
        created = self.trigger.created_time
        # Whoever saved the job waits for a prompt first look. For a late one, a doubt must not lose a file.
        latest = created if started - created < source.time_step_ms else created - source.time_step_ms + 1
        return {key: file for key, file in found.items() if file.time <= latest}


def survey(home: Home, url: str) -> Json:
    """Lists the location once, and stores nothing. The answer has the fields of `seen`, but for the last."""
    _refuse_links(home, url)
    found = _source(home, url).list(None)
    return {"files": len(found)} | _newest(found)


def _source(home: Home, url: str) -> Source:
    return BucketFiles(url) if is_s3(url) else FolderFiles(local_folder(home, url))


def _refuse_links(home: Home, url: str) -> None:
    if volume := volume_of(url):
        root = home.volumes.joinpath(*volume.split("."))
        disk.locate(root, local_folder(home, url).relative_to(root).parts)


def _newest(files: Mapping[bytes, File]) -> Json:
    if not files:
        return {}
    time, key = max((file.time, key) for key, file in files.items())
    return {"newest_path": key.decode(errors="replace"), "newest_time": time}


def _overwrites_count(connection: Connection, trigger: JobTrigger) -> bool:
    tags = jobs.load_snapshot(connection, jobs.load_job(connection, trigger.job_id).snapshot).get("tags", {})
    return str(tags.get(OVERWRITE_TAG, "false")).lower() != "false"
