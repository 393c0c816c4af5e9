"""What a test can have one attempt of a task do."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from headrace.executors import scripted
from headrace.model import limits
from headrace.model.json import Json, compact
from headrace.model.work import Ending

# Not 0, or a job that restarts itself would never let the clock move.
_MOMENT = timedelta(seconds=1)


@dataclass(frozen=True)
class Act:
    """Made by `succeed`, `fail`, `hang` or `real`."""

    _scripted: scripted.Act = field(repr=False)
    _is_real: bool = False


def succeed(
    *,
    values: Mapping[str, Any] | None = None,
    rows: Sequence[Mapping[str, Any]] | None = None,
    after: timedelta = _MOMENT,
) -> Act:
    """`values` are the task values that it sets, and `rows` the result of a SQL task."""
    table = None if rows is None else _table(rows)
    return Act(scripted.Act(Ending.SUCCEEDED, _milliseconds(after), _values(values), table))


def fail(
    error: str = "The test made this task fail.", *, values: Mapping[str, Any] | None = None, after: timedelta = _MOMENT
) -> Act:
    return Act(scripted.Act(Ending.FAILED, _milliseconds(after), _values(values), error=error))


def hang() -> Act:
    """Until a timeout or a cancel."""
    return Act(scripted.Act(duration_ms=None))


def real(*, after: timedelta = _MOMENT) -> Act:
    """Runs the task's code in a process. However long that takes, it takes `after` on the virtual clock."""
    return Act(scripted.Act(duration_ms=_milliseconds(after)), _is_real=True)


def _milliseconds(span: timedelta) -> int:
    if not isinstance(span, timedelta) or span < timedelta(milliseconds=1):
        raise ValueError(f"`after` is a timedelta of at least a millisecond, and not {span!r}.")
    return span // timedelta(milliseconds=1)


def _values(values: Mapping[str, Any] | None) -> Json:
    """As a real task's would arrive, having been JSON."""
    stored: Json = json.loads(json.dumps(dict(values or {}), allow_nan=False))
    if too_long := [key for key, value in stored.items() if len(compact(value)) > limits.TASK_VALUE_CHARACTERS]:
        raise ValueError(f"The task value '{too_long[0]}' has more than {limits.TASK_VALUE_CHARACTERS} characters.")
    return stored


def _table(rows: Sequence[Mapping[str, Any]]) -> Json:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[_cell(row.get(name)) for name in columns] for row in rows[: limits.SQL_OUTPUT_ROWS]]
    return {"columns": columns, "rows": cells, "truncated": len(rows) > len(cells)}


def _cell(value: object) -> str | None:
    if value is None:
        return None
    return compact(value) if isinstance(value, bool | list | dict) else str(value)


AT_ONCE = Act(scripted.Act(), _is_real=True)
