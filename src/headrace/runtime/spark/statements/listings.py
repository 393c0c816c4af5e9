"""SHOW and DESCRIBE, with Databricks' names for their columns."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import queries
from headrace.runtime.spark.delta import DeltaFolder, is_path
from headrace.runtime.spark.metastore import Kind
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_NOT_TABLES = ("DETAIL", "EXTENDED", "FORMATTED", "CATALOG", "SCHEMA", "DATABASE", "VOLUME", "FUNCTION", "QUERY")


def catalogs(session: "Session", cursor: Cursor) -> DataFrame:
    wanted = _pattern(cursor)
    found = [(each["name"],) for each in session.metastore.children("catalog", []) if wanted(each["name"])]
    return session.createDataFrame(found, "catalog string")


def schemas(session: "Session", cursor: Cursor) -> DataFrame:
    parent, wanted = _parent(session, cursor, "catalog"), _pattern(cursor)
    found = [(each["name"],) for each in session.metastore.children("schema", parent) if wanted(each["name"])]
    return session.createDataFrame(found, "databaseName string")


def volumes(session: "Session", cursor: Cursor) -> DataFrame:
    parent, wanted = _parent(session, cursor, "schema"), _pattern(cursor)
    found = [(each["schema_name"], each["name"]) for each in session.metastore.children("volume", parent)]
    return session.createDataFrame([row for row in found if wanted(row[1])], "database string, volume_name string")


def tables(session: "Session", cursor: Cursor) -> DataFrame:
    found = _tables(session, cursor, only_views=False)
    return session.createDataFrame(found, "database string, tableName string, isTemporary boolean")


def views(session: "Session", cursor: Cursor) -> DataFrame:
    found = _tables(session, cursor, only_views=True)
    return session.createDataFrame(found, "namespace string, viewName string, isTemporary boolean")


def properties(session: "Session", cursor: Cursor) -> DataFrame:
    name = cursor.name()
    found = dict(DeltaFolder.named(session, name).layout().properties)
    if not is_path(name):
        found |= session.metastore.get("table", name).get("properties", {})
    return session.createDataFrame(sorted(found.items()), "key string, value string")


def describe(session: "Session", cursor: Cursor) -> DataFrame:
    cursor.take("TABLE")
    if other := cursor.at(*_NOT_TABLES):
        raise UnsupportedError(f"DESCRIBE {other}")
    found = queries.relation(session, cursor.name())
    layout = found.layout() if isinstance(found, DeltaFolder) else None
    schema = layout.schema if layout else found.schema  # type: ignore[union-attr]
    described = {each.name: (each.name, each.dataType.simpleString(), each.metadata.get("comment")) for each in schema}
    rows = list(described.values())
    if layout and layout.partition_columns:
        rows += [("# Partition Information", "", ""), ("# col_name", "data_type", "comment")]
        rows += [described[name] for name in layout.partition_columns]
    return session.createDataFrame(rows, "col_name string, data_type string, comment string")


def _tables(session: "Session", cursor: Cursor, *, only_views: bool) -> list[tuple[str, str, bool]]:
    parent, wanted = _parent(session, cursor, "schema"), _pattern(cursor)
    found = [
        (each["schema_name"], each["name"], False)
        for each in session.metastore.children("table", parent)
        if each["table_type"] == "VIEW" or not only_views
    ]
    found += [("", name, True) for name in sorted(session.metastore.temporary_views) if "." not in name]
    return [row for row in found if wanted(row[1])]


def _parent(session: "Session", cursor: Cursor, kind: Kind) -> list[str]:
    return session.metastore.full(kind, cursor.name() if cursor.take("IN", "FROM") else [])


def _pattern(cursor: Cursor) -> Callable[[str], bool]:
    choices = (cursor.string() if cursor.take("LIKE") or cursor.at("'") else "*").lower().split("|")
    return lambda name: any(fnmatchcase(name, choice.strip()) for choice in choices)


HANDLERS: dict[str, Handler] = {
    "SHOW CATALOGS": catalogs,
    "SHOW SCHEMAS": schemas,
    "SHOW DATABASES": schemas,
    "SHOW TABLES": tables,
    "SHOW VIEWS": views,
    "SHOW VOLUMES": volumes,
    "SHOW TBLPROPERTIES": properties,
    "DESCRIBE": describe,
    "DESC": describe,
}
