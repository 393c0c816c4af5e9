"""A Python wheel task."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

from headrace.runtime.context import CodeNotFoundError, TaskContext
from headrace.runtime.dbutils import DBUtils
from headrace.runtime.namespace import offer_to_sdk, predefined_names


def run(context: TaskContext) -> None:
    launch = context.launch
    sys.argv = [launch.source, *launch.arguments, *(f"--{name}={value}" for name, value in launch.parameters.items())]
    offer_to_sdk(predefined_names(DBUtils(context)))
    _entry_point(launch.source, launch.settings["entry_point"])()


def _entry_point(package: str, name: str) -> Callable[[], object]:
    """From the package's metadata, in any group; failing that, the package's own attribute."""
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        declared = distribution(package).entry_points
    except PackageNotFoundError:
        declared = None
    if declared and (found := next(iter(declared.select(name=name)), None)):
        return found.load()  # type: ignore[no-any-return]
    module = package.replace("-", "_")
    if not find_spec(module.partition(".")[0]):
        if declared is None:
            raise CodeNotFoundError(f"The package {package} is not installed. Add its wheel to the task's libraries.")
    elif function := getattr(import_module(module), name, None):
        return function  # type: ignore[no-any-return]
    has = f" Its entry points are: {', '.join(sorted(declared.names))}." if declared else ""
    raise CodeNotFoundError(f"The package {package} has no entry point or function named {name}.{has}")
