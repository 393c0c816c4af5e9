"""Where a task's code and libraries are."""

from pathlib import Path

from headrace.runtime.context import TaskContext


def code_file(context: TaskContext) -> Path:
    """The task's own notebook, file or folder. It may not exist."""
    return stored_file(context, context.launch.source)


def stored_file(context: TaskContext, path: str) -> Path:
    """For a path in a task's settings. A relative one stays relative."""
    return context.paths.code(path)
