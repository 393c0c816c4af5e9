"""The flags of `headrace run` that choose tasks, and stand in for them."""

import json
from dataclasses import dataclass
from typing import Any, Self

from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json


@dataclass(frozen=True)
class TaskChoice:
    only: list[str]
    values: dict[str, Json]
    failing: list[str]

    @classmethod
    def parse(cls, only: list[str], values: list[str], failing: list[str]) -> Self:
        by_task: dict[str, Json] = {}
        for entry in values:
            name, equals, text = entry.partition("=")
            task, _, key = name.strip().partition(".")
            if not (equals and task and key):
                raise InvalidParameterError(f"--value takes task.key=value, not '{entry}'.")
            by_task.setdefault(task, {})[key] = _value(text)
        return cls(_names(only), by_task, _names(failing))


def _names(entries: list[str]) -> list[str]:
    return [name.strip() for entry in entries for name in entry.split(",")]


def _value(text: str) -> Any:
    """JSON if it is that, and otherwise text."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return value
