"""Modules that exist only on Databricks, or that would reach a real workspace, under the names that code imports."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

_FILES = {
    "databricks.connect": "databricks_connect.py",
    "databricks.connect.session": "databricks_connect.py",
    "pyspark.dbutils": "pyspark_dbutils.py",
    "dlt": "pipelines.py",
    **dict.fromkeys(
        ("delta", "delta.tables", "delta.pip_utils", "delta.connect", "delta.connect.tables"), "delta_lake.py"
    ),
    **dict.fromkeys(("delta.exceptions", "delta.connect.exceptions"), "delta_exceptions.py"),
}
# An unrelated library has this name too.
_UNLESS_INSTALLED = ("dlt",)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _FILES or (name in _UNLESS_INSTALLED and PathFinder.find_spec(name, path)):
            return None
        if name.partition(".")[0] == "delta" and (path or (name == "delta" and _has_own_delta())):
            return None
        return ModuleSpec(name, SourceFileLoader(name, str(Path(__file__).with_name(_FILES[name]))), is_package=True)


def _has_own_delta() -> bool:
    """Whether the name belongs to a module of the user's. That of delta-spark would need Java."""
    found = PathFinder.find_spec("delta")
    return bool(found and found.origin and not Path(found.origin).with_name("pip_utils.py").exists())


def install() -> None:
    sys.meta_path.insert(0, _Finder())
