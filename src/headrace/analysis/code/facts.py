"""The things that a piece of code is seen to do."""

from dataclasses import dataclass
from enum import Enum, auto

ANY = "*"
"""Stands for a name that the code works out as it runs."""


class Does(Enum):
    APPEND = auto()
    CLEAR = auto()
    """Removes a table's rows, or takes care to add only those that it lacks."""
    READ_WIDGET = auto()
    SUBSTITUTE = auto()
    """`${name}` in SQL."""
    DECLARE_WIDGET = auto()
    READ_TASK_VALUE = auto()
    RAISE = auto()
    """Whatever its input is."""
    MAY_RAISE = auto()
    MENTION = auto()
    """A name that may be that of a function."""
    RUN = auto()


@dataclass(frozen=True, slots=True)
class Fact:
    does: Does
    name: str
    """Of the table, widget, task, function or notebook."""
    line: int = 0
    statement_line: int = 0
    function: str = ""
    """It happens only if this function is called."""
    file: str = ""


def table_key(written: str) -> str:
    """The last part of its name, since the others may come from USE."""
    return written.replace("`", "").rpartition(".")[2].lower()
