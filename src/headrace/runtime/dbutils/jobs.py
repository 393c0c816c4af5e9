"""`dbutils.jobs.taskValues`."""

import json
from typing import Any

from headrace.model import limits
from headrace.model.errors import NotFoundError
from headrace.runtime.context import TaskContext
from headrace.runtime.dbutils.backlog import KEY_PREFIX, BacklogReporter
from headrace.runtime.dbutils.helps import Helpful


class TaskValues(Helpful):
    def __init__(self, context: TaskContext) -> None:
        self._context = context
        self.own: dict[str, str] = dict(context.resumed.get("values", {}))
        self._backlog = BacklogReporter(context)

    def set(self, key: str, value: Any) -> None:
        if not isinstance(key, str) or not 0 < len(key) <= limits.TASK_VALUE_KEY_CHARACTERS:
            raise ValueError(
                f"A task value's key must be a string of 1 to {limits.TASK_VALUE_KEY_CHARACTERS} characters."
            )
        if key.startswith(KEY_PREFIX):
            # Not also a task value: a stream reports without end, and each value that is set lengthens the journal.
            self._backlog.report(key, value)
            return
        try:
            text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise type(error)(f'Task value "{key}" must be JSON: {error}') from None
        if len(text) > limits.TASK_VALUE_CHARACTERS:
            raise ValueError(
                f'Task value "{key}" is {len(text)} characters of JSON; the limit is 48 KiB '
                f"({limits.TASK_VALUE_CHARACTERS})."
            )
        if key not in self.own and len(self.own) >= self._context.launch.values_left:
            raise ValueError(f'Cannot set "{key}": a run can have at most {limits.TASK_VALUES_PER_RUN} task values.')
        self.own[key] = text
        self._context.report(values={key: value})

    def get(self, taskKey: str, key: str, default: Any = None, debugValue: Any = None) -> Any:
        if taskKey == self._context.launch.task_key and key in self.own:
            return json.loads(self.own[key])
        try:
            reply = self._context.endpoint.call("GET", "/headrace/v1/task-values", query={"task": taskKey, "key": key})
        except NotFoundError as error:
            raise ValueError(str(error)) from None
        if "value" not in reply and default is None:
            raise ValueError(f'No task values with key "{key}" were found for task "{taskKey}".')
        return reply.get("value", default)


class Jobs(Helpful):
    def __init__(self, context: TaskContext) -> None:
        self.taskValues = TaskValues(context)
