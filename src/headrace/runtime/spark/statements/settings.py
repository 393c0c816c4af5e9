"""SET and RESET, on the same settings as `spark.conf`."""

from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from headrace.runtime.spark.statements import variables
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

# Databricks SQL's short names.
_KEYS = {"ansi_mode": "spark.sql.ansi.enabled", "timezone": "spark.sql.session.timeZone"}


def set_value(session: "Session", cursor: Cursor) -> DataFrame | None:
    if not cursor.at("VAR .", "VAR =", "VARIABLE .", "VARIABLE =") and cursor.take("VAR", "VARIABLE"):
        variables.assign(session, cursor)
        return None
    key = _key(cursor)
    if key.lower() in session.metastore.variables:
        raise AnalysisException(f"[UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET] {key} is a variable. Use SET VAR.")
    if cursor.take("="):
        # Spark keeps the quotes of a value, so that `${key}` is a string. Its own settings take none.
        is_own = key.startswith("spark.") and cursor.at("'")
        value = cursor.string() if is_own else cursor.until()
        cursor.end("SET")
        session.conf.set(key, value)
    return session.createDataFrame([(key, session.conf.get(key, "<undefined>"))], "key string, value string")


def set_time_zone(session: "Session", cursor: Cursor) -> None:
    session.conf.set(_KEYS["timezone"], cursor.string())


def reset(session: "Session", cursor: Cursor) -> None:
    session.conf.unset(_key(cursor))


def _key(cursor: Cursor) -> str:
    key = ".".join(cursor.name())
    return _KEYS.get(key.lower(), key)


HANDLERS: dict[str, Handler] = {
    "SET": set_value,
    "SET TIME ZONE": set_time_zone,
    "RESET": reset,
}
