"""Tells the workspace what this attempt is about to change. Nothing is changed until the store has that."""

import unicodedata
from collections.abc import Callable
from pathlib import Path

from headrace.model.home import Home
from headrace.model.touches import Touch, Touched
from headrace.runtime.object_stores import bucket_and_prefix, is_s3
from headrace.runtime.paths import Paths

attribution: dict[str, str] = {}
"""Goes into every commit of this process, as `commitInfo.headrace`."""


class Recorder:
    def __init__(self, home: Home, keep: Callable[[Touch], object]) -> None:
        self._home, self._keep = home, keep
        self._lowest: dict[tuple[Touched, str], int] = {}
        self.queried: set[str] = set()
        """The tables that the attempt has read. What it writes to one may depend on that, as with a watermark."""

    def note(self, kind: Touched, place: str | Path, name: str, version: int) -> None:
        """Threads that meet here may both send theirs, which does no harm."""
        location = portable(self._home, place)
        if kind is Touched.DELETED:
            self._keep(Touch(kind, location, name))
        elif kind not in (Touched.TABLE, Touched.CHECKPOINT):
            # As the catalog spells it.
            self._keep(Touch(kind, location, unicodedata.normalize("NFC", name.lower())))
        elif version < self._lowest.get((kind, location), version + 1):
            self._keep(Touch(kind, location, name, version))
            self._lowest[kind, location] = version


recorder: Recorder | None = None
"""None where no attempt can follow, as in a SQL statement."""


def note(kind: Touched, place: str | Path, name: str, version: int = -1) -> None:
    if recorder:
        recorder.note(kind, place, name, version)


def note_query(url: str) -> None:
    if recorder:
        recorder.queried.add(url)


def has_queried(url: str) -> bool:
    return recorder is not None and url in recorder.queried


def portable(home: Home, place: str | Path) -> str:
    """One spelling of a path on the disk or a location in S3, with or without the mounts."""
    if is_s3(str(place)):
        return f"s3://{'/'.join(bucket_and_prefix(str(place)))}".rstrip("/")
    path = Path(Paths(home, mounted=False).on_disk(str(place)))
    return str(path.relative_to(home.shared) if path.is_relative_to(home.shared) else path)
