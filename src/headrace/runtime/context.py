"""What the running task knows of itself."""

from dataclasses import dataclass

from headrace.model.work import Launch
from headrace.runtime import journal
from headrace.runtime.endpoint import Endpoint
from headrace.runtime.paths import Paths


class CodeNotFoundError(Exception):
    """The task's own notebook or file does not exist."""


class UnsupportedError(Exception):
    def __init__(self, feature: str) -> None:
        super().__init__(f"Headrace does not support {feature}.")


@dataclass(frozen=True)
class TaskContext:
    launch: Launch
    paths: Paths
    endpoint: Endpoint
    journal_descriptor: int
    marker: str = ""
    """By which the agent tells a notebook's records from what it prints."""

    def report(self, **entry: object) -> None:
        journal.append(self.journal_descriptor, **entry)
