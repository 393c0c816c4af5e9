"""CREATE, ALTER and DROP TABLE."""

from dataclasses import replace as changed
from functools import partial
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql.types import StructType

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import columns, commits, queries, writes
from headrace.runtime.spark.delta import DeltaFolder, is_path
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.statements import clauses
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor
from headrace.runtime.spark.writes import Mode, Write

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_CLAUSES = ("USING", "PARTITIONED BY", "CLUSTER BY", "LOCATION", "COMMENT", "TBLPROPERTIES")


def create(session: "Session", cursor: Cursor, *, replace: bool = False) -> None:
    mode: Mode = "replace" if replace else "ignore" if cursor.take("IF NOT EXISTS") else "error"
    name = cursor.name()
    fields = clauses.column_list(session, cursor) if cursor.at("(") and not cursor.at("( SELECT") else []
    write, source = Write(None, mode), "delta"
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
            write = changed(write, properties=clauses.properties(cursor))
    if source == "iceberg":
        if fields or write.partition_columns or replace or not write.location or not cursor.done:
            raise UnsupportedError("tables in the format iceberg, other than to register one by its LOCATION alone")
        _register_iceberg(session, name, write)
        return
    schema = StructType(fields) if fields else None
    if cursor.take("AS") or cursor.at("SELECT", "WITH", "( SELECT"):
        text = cursor.until()
        if mode == "ignore" and not is_path(name) and session.metastore.find("table", name):
            return
        rows = queries.query(session, text)
        write = changed(write, rows=columns.by_position(rows, schema.names, schema) if schema else rows)
    cursor.end("CREATE TABLE")
    writes.to_table(session, name, changed(write, schema=schema))


def _register_iceberg(session: "Session", name: Name, write: Write) -> None:
    place = {"table_type": "EXTERNAL", "data_source_format": "ICEBERG", "storage_location": write.location}
    fields = place | {"comment": write.comment, "properties": dict(write.properties)}
    if not session.metastore.create("table", name, fields) and write.mode == "error":
        raise session.metastore.already_exists("table", name)


def alter(session: "Session", cursor: Cursor) -> None:
    folder = DeltaFolder.named(session, cursor.name())
    if cursor.take("CLUSTER BY"):
        _ = cursor.take("AUTO", "NONE") or cursor.group()
    elif cursor.take("ADD COLUMNS", "ADD COLUMN"):
        fields = clauses.column_list(session, cursor if cursor.at("(") else Cursor(f"({cursor.until()})"))
        cursor.end("ALTER TABLE")
        if required := [field.name for field in fields if not field.nullable]:
            raise AnalysisException(f"The new column {required[0]} cannot be NOT NULL: the table's rows lack it.")
        with commits.upkeep(folder, "ADD COLUMNS") as (draft, _):
            columns.check_unique(folder.layout().schema.names + [field.name for field in fields])
            writes.add_columns(draft, StructType(fields))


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
    "ALTER TABLE": alter,
    "DROP TABLE": drop,
}
