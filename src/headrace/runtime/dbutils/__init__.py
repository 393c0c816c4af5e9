"""`dbutils`, as job code knows it."""

from headrace.runtime.context import Missing, TaskContext
from headrace.runtime.dbutils.fs import FileSystem
from headrace.runtime.dbutils.helps import Helpful
from headrace.runtime.dbutils.jobs import Jobs
from headrace.runtime.dbutils.notebook import Library, NotebookControl
from headrace.runtime.dbutils.secrets import Secrets
from headrace.runtime.dbutils.widgets import Widgets


class DBUtils(Helpful):
    def __init__(self, context: TaskContext) -> None:
        self.widgets = Widgets(context.launch.parameters, context.resumed.get("widgets", {}))
        self.jobs = Jobs(context)
        self.notebook = NotebookControl(context, self.widgets)
        self.fs = FileSystem(context.paths)
        self.secrets = Secrets(context.endpoint)
        self.library = Library(context)
        self.credentials = Missing("dbutils.credentials")
        self.data = Missing("dbutils.data")
