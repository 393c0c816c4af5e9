"""The names that Databricks predefines for a task's code."""

import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from headrace.model.limits import DISPLAYED_ROWS
from headrace.runtime import spark
from headrace.runtime.dbutils import DBUtils
from headrace.runtime.spark.classic import SparkContext, SqlContext


def predefined_names(dbutils: DBUtils) -> dict[str, Any]:
    return {
        "spark": spark.lazy_session(),
        "dbutils": dbutils,
        "display": display,
        "displayHTML": print,
        "getArgument": dbutils.widgets.getArgument,
        "sql": lambda *args, **options: spark.session().sql(*args, **options),
        "table": lambda name: spark.session().table(name),
        "udf": _udf,
        "sc": SparkContext(),
        "sqlContext": SqlContext(),
    }


def offer_to_sdk(names: dict[str, Any]) -> None:
    """The Databricks SDK looks here. Otherwise it makes a `dbutils` of its own, which drops task values silently."""
    initializer = SimpleNamespace(get_namespace_globals=lambda: names)
    module = sys.modules["dbruntime"] = ModuleType("dbruntime")
    vars(module).update(UserNamespaceInitializer=SimpleNamespace(getOrCreate=lambda: initializer))


def display(value: Any = None, *_args: object, **_options: object) -> None:
    _display(value)


def display_with(show: Callable[[Any], None]) -> None:
    """A notebook does more than print."""
    global _display
    _display = show


def plain_text(value: Any) -> str:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        return str(value.to_string(max_rows=DISPLAYED_ROWS))
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)


def _print(value: Any) -> None:
    pyspark = sys.modules.get("pyspark.sql")
    if pyspark and isinstance(value, pyspark.DataFrame):
        value.show(DISPLAYED_ROWS, truncate=False)
    else:
        print(plain_text(value))


_display: Callable[[Any], None] = _print


def _udf(*args: Any, **options: Any) -> Any:
    spark.session()
    from pyspark.sql.functions import udf

    return udf(*args, **options)
