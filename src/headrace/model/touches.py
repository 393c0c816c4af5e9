"""What an attempt says before it changes a table, so that the next attempt knows where to look."""

from dataclasses import dataclass
from enum import StrEnum

ROLLBACK = "ROLLBACK"
"""The operation of a commit that undoes others."""

REFUSED = "The rollback was refused, and changed nothing."
"""How the message of an attempt begins that could not undo those before it."""


class Touched(StrEnum):
    TABLE = "table"
    """Its `version` is the one before the attempt's, so -1 if the attempt creates it."""
    CHECKPOINT = "checkpoint"
    """Of a stream. Its `version` is the last batch before the attempt's."""
    NAME_GIVEN = "name_given"
    NAME_TAKEN = "name_taken"
    DROPPED = "dropped"
    DELETED = "deleted"
    """A table's folder, with `dbutils.fs`."""


@dataclass(frozen=True)
class Touch:
    """Only an intention: the attempt may have ended before it did anything."""

    kind: Touched
    location: str
    """In S3, or a path that is relative to the shared folder if it is in there, so that the home can move."""
    name: str
    version: int = -1
