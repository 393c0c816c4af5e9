"""A table's commits since the attempts first came to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from headrace.model.json import Json
from headrace.runtime.spark import delta_log
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.delta_log import of_kind
from headrace.runtime.spark.rollback.attempts import Attempts, Place, writer_of

_LISTED_VERSIONS = 5


@dataclass(frozen=True)
class Version:
    number: int
    actions: list[Json]
    info: Json
    attempt: str
    """Empty unless it is one of the attempts'."""

    @property
    def operation(self) -> str:
        return str(self.info.get("operation", "a commit"))

    def __str__(self) -> str:
        return f"version {self.number} ({self.operation} by {writer_of(self.info)})"


@dataclass(frozen=True)
class History:
    folder: DeltaFolder
    place: Place
    versions: list[Version]

    @classmethod
    def read(cls, folder: DeltaFolder, place: Place, attempts: Attempts) -> "History":
        versions = []
        for number in range(place.version + 1, folder.version() + 1):
            actions = folder.actions(number)
            info = next(iter(of_kind("commitInfo", actions)), {})
            versions.append(Version(number, actions, info, attempts.author(info)))
        return cls(folder, place, versions)

    @cached_property
    def standing(self) -> list[Version]:
        """Without any writer's rollbacks and what those undid, which cancel out."""
        void: set[int] = set()
        for each in self.versions:
            if undone := delta_log.undone_by(each.info):
                void |= {each.number, *undone}
        return [each for each in self.versions if each.number not in void]

    @cached_property
    def own(self) -> list[Version]:
        return [each for each in self.standing if each.attempt]

    @cached_property
    def others(self) -> list[Version]:
        return [each for each in self.standing if not each.attempt]

    @property
    def is_created(self) -> bool:
        return self.place.version < 0 and bool(self.versions[0].attempt)


def summary(versions: Sequence[Version]) -> str:
    numbers = [str(each.number) for each in versions]
    if len(numbers) > _LISTED_VERSIONS:
        text = f"{len(numbers)} versions from {numbers[0]} to {numbers[-1]}"
    else:
        text = f"version{'s' if len(numbers) > 1 else ''} {', '.join(numbers)}"
    operations = ", ".join(dict.fromkeys(each.operation for each in versions))
    actions = [action for each in versions for action in each.actions if action.get("add", {}).get("dataChange")]
    rows = delta_log.written(actions)["numOutputRows"]
    return f"{text} ({operations}; {rows:,} row{'' if rows == 1 else 's'} written)"
