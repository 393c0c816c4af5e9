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


def may_be_same_table(one: str, other: str) -> bool:
    """A schema or catalog may be any if it is left to USE, or worked out as the code runs."""
    first, second = (each.replace("`", "").lower().split(".")[::-1] for each in (one, other))
    qualifiers = zip(first[1:], second[1:], strict=False)
    return first[0] == second[0] and all(left == right or "{" in left + right for left, right in qualifiers)
