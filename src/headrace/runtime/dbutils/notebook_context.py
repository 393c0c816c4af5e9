"""`dbutils.notebook.entry_point`, which on Databricks is a Java object."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn, Self

from headrace.runtime.context import TaskContext, UnsupportedError
from headrace.runtime.dbutils.widgets import Widgets


class Option:
    """Scala's."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def get(self) -> Any:
        if self._value is None:
            raise LookupError("java.util.NoSuchElementException: None.get")
        return self._value

    def getOrElse(self, default: Any) -> Any:
        return default if self._value is None else self._value

    def isDefined(self) -> bool:
        return self._value is not None

    nonEmpty = isDefined

    def isEmpty(self) -> bool:
        return self._value is None

    def toString(self) -> str:
        return "None" if self._value is None else f"Some({self._value})"

    __repr__ = toString


class RunId(int):
    def id(self) -> int:
        return int(self)

    def toString(self) -> str:
        return f"RunId({self.id()})"

    __str__ = __repr__ = toString


class Tags:
    def __init__(self, values: dict[str, str]) -> None:
        self._values = values

    def get(self, key: str) -> Option:
        return Option(self._values.get(key))

    def apply(self, key: str) -> str:
        if key not in self._values:
            raise LookupError(f"java.util.NoSuchElementException: key not found: {key}")
        return self._values[key]

    def contains(self, key: str) -> bool:
        return key in self._values

    def toString(self) -> str:
        return f"Map({', '.join(f'{key} -> {value}' for key, value in self._values.items())})"

    __repr__ = toString


# By method, the tag or extra that it gives.
_OPTIONS = {
    "apiUrl": "api_url",
    "apiToken": "api_token",
    "notebookPath": "notebook_path",
    "userName": "user",
    "browserHostName": "browserHostName",
    "workspaceId": "orgId",
    "clusterId": "clusterId",
    "jobId": "jobId",
    "jobName": "jobName",
    "idInJob": "idInJob",
    "notebookId": "notebookId",
}


class NotebookContext:
    def __init__(self, context: TaskContext) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Callable[[], Option]:
        if name not in _OPTIONS:
            _refuse("the notebook context's ", name)
        return lambda: Option((self._tags | self._extras).get(_OPTIONS[name]))

    def currentRunId(self) -> Option:
        return Option(RunId(self._context.launch.attempt_id))

    rootRunId = currentRunId

    def tags(self) -> Tags:
        return Tags(self._tags)

    def extraContext(self) -> Tags:
        return Tags(self._extras)

    def toJson(self) -> str:
        run = {"id": self._context.launch.attempt_id}
        return json.dumps({"tags": self._tags, "extraContext": self._extras, "currentRunId": run, "rootRunId": run})

    def safeToJson(self) -> str:
        run = str(self._context.launch.attempt_id)
        extras = self._extras | {"api_token": "[REDACTED]", "currentRunId": run, "rootRunId": run}
        return json.dumps({"attributes": self._tags | extras})

    @cached_property
    def _tags(self) -> dict[str, str]:
        launch = self._context.launch
        known = {
            "user": launch.user,
            "jobId": launch.job_id,
            "jobName": launch.job_name,
            "runId": launch.attempt_id,
            "idInJob": launch.attempt_id,
            "jobRunId": launch.run_id,
            "multitaskParentRunId": launch.run_id,
            "taskKey": launch.task_key,
            "orgId": launch.workspace_id,
            "clusterId": launch.cluster_id,
            "browserHostName": launch.workspace_host,
        }
        return {name: str(value) for name, value in known.items() if value}

    @property
    def _extras(self) -> dict[str, str]:
        endpoint, source = self._context.endpoint, self._context.launch.source
        path = source.removeprefix("/Workspace") if source.startswith("/Workspace/") else source
        return {"api_url": endpoint.url, "api_token": endpoint.token, "notebook_path": path}


class EntryPoint:
    def __init__(self, context: TaskContext, widgets: Widgets) -> None:
        self._context = NotebookContext(context)
        self.getCurrentBindings = widgets.getAll

    def getDbutils(self) -> Self:
        return self

    notebook = getDbutils

    def getContext(self) -> NotebookContext:
        return self._context

    def __getattr__(self, name: str) -> NoReturn:
        _refuse("dbutils.notebook.entry_point.", name)


def _refuse(owner: str, name: str) -> NoReturn:
    raise AttributeError(name) if name.startswith("_") else UnsupportedError(f"{owner}{name}")
