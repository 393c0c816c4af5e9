"""Where a task's code and libraries are."""

from pathlib import Path

from headrace.runtime.context import CodeNotFoundError, TaskContext

_OBJECT_STORES = ("s3://", "s3a://", "s3n://", "abfss://", "gs://")


def code_file(context: TaskContext) -> Path:
    """The task's own notebook, file or folder. It may not exist."""
    source = context.launch.source
    if context.launch.git_source and not source.startswith("/Workspace/"):
        return _repository(context) / source.lstrip("/")
    return stored_file(context, source)


def project_root(context: TaskContext, project: Path) -> Path:
    """What the other relative paths of a task start at."""
    return _repository(context) if context.launch.git_source else project


def import_folders(context: TaskContext, code: Path) -> list[str]:
    return [str(code.parent), *([str(_repository(context))] if context.launch.git_source else [])]


def stored_file(context: TaskContext, path: str) -> Path:
    """For a path in a task's settings. A relative one stays relative."""
    if not path.startswith(_OBJECT_STORES):
        return context.paths.code(path)
    from headrace.runtime.object_stores import download

    try:
        return download(path, context.scratch / "downloads")
    except OSError as error:
        raise CodeNotFoundError(f"Cannot read {path}: {error}") from None


def _repository(context: TaskContext) -> Path:
    from headrace.runtime.repositories import checked_out

    return checked_out(context)
