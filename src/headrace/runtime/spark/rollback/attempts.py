"""The attempts that are to be undone, and where they have been."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from headrace.model.home import Home
from headrace.model.json import Json
from headrace.model.touches import REFUSED, Touch, Touched
from headrace.runtime.context import NotRolledBackError
from headrace.runtime.object_stores import is_s3
from headrace.runtime.touches import attribution


@dataclass(frozen=True)
class Place:
    location: str
    name: str
    version: int
    """The last before any of the attempts."""


@dataclass(frozen=True)
class Attempts:
    numbers: dict[str, int]
    """By id, from 0."""
    touches: Sequence[Touch]
    """Oldest first."""

    @classmethod
    def of(cls, found: Sequence[Json]) -> "Attempts":
        given = [touch for attempt in found for touch in attempt["touches"]]
        touches = [Touch(**each | {"kind": Touched(each["kind"])}) for each in given]
        return cls({str(each["attempt_id"]): each["number"] for each in found}, touches)

    def author(self, record: Json) -> str:
        """The id of the one that wrote a commit's information or a checkpoint's record. Empty for any other writer."""
        match record.get("headrace"):
            case {"workspace": workspace, "attempt": str(attempt)} if workspace == attribution["workspace"]:
                return attempt if attempt in self.numbers else ""
        return ""

    def called(self, ids: Iterable[str]) -> str:
        *others, last = (str(number + 1) for number in sorted({self.numbers[each] for each in ids}))
        return f"attempts {', '.join(others)} and {last}" if others else f"attempt {last}"

    def places(self, home: Home, kind: Touched) -> list[Place]:
        """Each once, even if links lead to it, and in the order in which every rollback takes its locks."""
        found: dict[str, Place] = {}
        for touch in (each for each in self.touches if each.kind is kind):
            key = touch.location if is_s3(touch.location) else os.path.realpath(home.shared / touch.location)
            first = found.get(key, Place(touch.location, self._full_name(touch), touch.version))
            found[key] = replace(first, version=min(first.version, touch.version))
        return [found[key] for key in sorted(found)]

    def _full_name(self, touch: Touch) -> str:
        """A table is written before it gets its name."""
        given = (each for each in self.touches if each.kind is Touched.NAME_GIVEN and each.location == touch.location)
        return next(given, touch).name if touch.version < 0 else touch.name


def refusal(reason: str, advice: str = "") -> NotRolledBackError:
    return NotRolledBackError(
        f"{REFUSED} {reason} Put the data right by hand and start a new run, or take the tag headrace.rollback off "
        f"the job and repair this run on top of what is there. {advice}".rstrip()
    )


def writer_of(record: Json) -> str:
    """Of a commit's information or a checkpoint's record."""
    user = record.get("userName") or record.get("engineInfo") or "another writer"
    match record.get("headrace"):
        case {"workspace": workspace, "attempt": attempt}:
            where = "" if workspace == attribution["workspace"] else f" of workspace {workspace}"
            return f"{user} in task run {attempt}{where}"
    return str(user)
