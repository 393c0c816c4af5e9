"""CREATE and DROP TABLE."""

from dataclasses import replace as changed
from functools import partial
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import columns, commits, delta_files, queries, rules, writes
from headrace.runtime.spark.delta import DeltaFolder, is_path
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.statements import clauses, versions
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor
from headrace.runtime.spark.writes import Mode, Write

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_CLAUSES = ("USING", "PARTITIONED BY", "CLUSTER BY", "LOCATION", "COMMENT", "TBLPROPERTIES")


def create(session: "Session", cursor: Cursor, *, replace: bool = False) -> DataFrame | None:
    mode: Mode = "replace" if replace else "ignore" if cursor.take("IF NOT EXISTS") else "error"
    name = cursor.name()
    checks: dict[str, str] = {}
    fields = clauses.column_list(session, cursor, checks) if cursor.at("(") and not cursor.at("( SELECT") else []
    write, source = Write(None, mode), "delta"
    if not fields and (phrase := cursor.take("LIKE", "CLONE", "DEEP CLONE", "SHALLOW CLONE")):
        write = _copy_of(DeltaFolder.named(session, cursor.name()), cursor, write, with_rows=phrase != "LIKE")
        fields = list(write.schema or ())
    while clause := cursor.take(*_CLAUSES):
        if clause == "USING":
            if (source := cursor.word().lower()) not in ("delta", "iceberg"):
                raise UnsupportedError(f"tables in the format {source}")
        elif clause == "PARTITIONED BY":
            items = [Cursor(item.text) for item in cursor.items()]
            write = changed(write, partition_columns=[item.word() for item in items])
            # A partition column with a type is declared here.
            fields += [clauses.column(session, Cursor(item.text)) for item in items if not item.done]
        elif clause == "CLUSTER BY":
            _ = cursor.take("AUTO", "NONE") or cursor.group()
        elif clause == "LOCATION":
            write = changed(write, location=cursor.string())
        elif clause == "COMMENT":
            write = changed(write, comment=cursor.string())
        else:
            write = changed(write, properties={**write.properties, **clauses.properties(cursor)})
    if source == "iceberg":
        if fields or write.partition_columns or replace or not write.location or not cursor.done:
            raise UnsupportedError("tables in the format iceberg, other than to register one by its LOCATION alone")
        _register_iceberg(session, name, write)
        return None
    schema = StructType(fields) if fields else None
    if write.clone and (fields or write.partition_columns):
        raise AnalysisException("A clone has the partition columns of its source.")
    if cursor.at("WITH ROW FILTER"):
        cursor.end("CREATE TABLE")
    if not write.clone and (cursor.take("AS") or cursor.at("SELECT", "WITH", "( SELECT")):
        text = cursor.until()
        if mode == "ignore" and not is_path(name) and session.metastore.find("table", name):
            return None
        rows = queries.query(session, text)
        write = changed(write, rows=columns.by_position(rows, schema.names, schema) if schema else rows)
    cursor.end("CREATE TABLE")
    writes.to_table(session, name, changed(write, schema=schema, properties={**write.properties, **checks}))
    return commits.result(session, write.metrics) if write.clone and write.metrics else None


def _copy_of(source: DeltaFolder, cursor: Cursor, write: Write, *, with_rows: bool) -> Write:
    table = source.session.metastore.get("table", source.table.split(".")) if source.table else {}
    stored = {key: value for key, value in table.get("properties", {}).items() if not delta_files.is_logged(key)}
    write = changed(write, comment=table.get("comment"), properties=stored)
    if with_rows:
        return changed(write, clone=(source, versions.chosen_version(source, cursor)), operation="CLONE")
    layout = source.layout()
    for field in layout.schema:
        field.metadata = {
            key: value
            for key, value in field.metadata.items()
            if key != rules.HIGH_WATER_MARK and not key.startswith("delta.columnMapping.")
        }
    logged = {key: value for key, value in layout.properties.items() if delta_files.is_logged(key)}
    return changed(write, schema=layout.schema, partition_columns=layout.partition_columns, properties=stored | logged)


def _replace_existing(session: "Session", cursor: Cursor) -> DataFrame | None:
    DeltaFolder.named(session, Cursor(cursor.text[cursor.position :]).name())
    return create(session, cursor, replace=True)


def _register_iceberg(session: "Session", name: Name, write: Write) -> None:
    place = {"table_type": "EXTERNAL", "data_source_format": "ICEBERG", "storage_location": write.location}
    fields = place | {"comment": write.comment, "properties": dict(write.properties)}
    if not session.metastore.create("table", name, fields) and write.mode == "error":
        raise session.metastore.already_exists("table", name)


def drop(session: "Session", cursor: Cursor) -> None:
    if_exists = bool(cursor.take("IF EXISTS"))
    name = cursor.name()
    cursor.take("PURGE")
    cursor.end("DROP TABLE")
    if session.metastore.drop_temporary_view(name):
        return
    if (table := session.metastore.find("table", name)) and table["table_type"] == "VIEW":
        raise AnalysisException(f"[WRONG_COMMAND_FOR_OBJECT_TYPE] {table['full_name']} is a view. Use DROP VIEW.")
    session.metastore.drop("table", name, if_exists=if_exists)


HANDLERS: dict[str, Handler] = {
    "CREATE TABLE": create,
    "CREATE EXTERNAL TABLE": create,
    "CREATE OR REPLACE TABLE": partial(create, replace=True),
    "REPLACE TABLE": _replace_existing,
    "DROP TABLE": drop,
}
