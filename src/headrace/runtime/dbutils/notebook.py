"""`dbutils.notebook` and `dbutils.library`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn

from headrace.model import limits
from headrace.model.work import Program
from headrace.runtime.context import Missing, TaskContext, UnsupportedError
from headrace.runtime.dbutils.helps import Helpful
from headrace.runtime.dbutils.widgets import Widgets

if TYPE_CHECKING:
    from headrace.runtime.dbutils.notebook_context import EntryPoint


class NotebookExit(Exception):  # noqa: N818 - it is no error.
    """`except Exception` catches it, as on Databricks; the notebook then ends with its cell."""


class NotebookControl(Helpful):
    def __init__(self, context: TaskContext, widgets: Widgets) -> None:
        self._context = context
        self._widgets = widgets
        self.exited = False

    def exit(self, value: object) -> NoReturn:
        data = str(value).encode(errors="replace")
        result = data[: limits.OUTPUT_BYTES].decode(errors="ignore")
        self._context.report(output={"result": result, "truncated": len(data) > limits.OUTPUT_BYTES})
        self.exited = True
        raise NotebookExit(result)

    def run(self, path: str, timeout_seconds: int = 0, arguments: Mapping[str, object] | None = None) -> str | None:
        from headrace.runtime.notebook.called import call

        given = {name: str(value) for name, value in (arguments or {}).items()}
        return call(self._context, path, timeout_seconds, given)

    @property
    def entry_point(self) -> "EntryPoint":
        from headrace.runtime.dbutils.notebook_context import EntryPoint

        return EntryPoint(self._context, self._widgets)


class Library(Missing, Helpful):
    def __init__(self, context: TaskContext) -> None:
        super().__init__("dbutils.library")
        self._in_notebook = context.launch.program == Program.NOTEBOOK
        self.wants_restart = False

    def restartPython(self) -> None:
        """When the cell ends."""
        if not self._in_notebook:
            raise UnsupportedError("dbutils.library.restartPython outside a notebook")
        self.wants_restart = True
