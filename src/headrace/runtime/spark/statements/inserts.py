"""INSERT and TRUNCATE."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import functions as F  # noqa: N812

from headrace.runtime.spark import columns, queries, writes
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.statements import clauses
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor, quoted
from headrace.runtime.spark.writes import Write

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_QUERY = ("SELECT", "VALUES", "WITH", "FROM")


def insert(session: "Session", cursor: Cursor, *, overwrite: bool) -> None:
    common_tables = Cursor(cursor.text).until("INSERT")
    cursor.take("TABLE")
    folder = DeltaFolder.named(session, cursor.name())
    layout = folder.layout()
    schema = layout.schema
    fixed = _fixed_partitions(cursor, layout.partition_columns) if cursor.take("PARTITION") else {}
    by_name = cursor.take("BY NAME")
    names = [name for name in schema.names if name not in fixed]
    if cursor.at("(") and not cursor.at(*(f"( {word}" for word in (*_QUERY, "("))):
        names = columns.spelled_as_in(schema, clauses.names(cursor))
    condition = cursor.until(*_QUERY) if not overwrite and cursor.take("REPLACE WHERE") else None
    if not cursor.at(*_QUERY, "("):
        cursor.end("INSERT")
    text = cursor.until()
    rows = queries.query(session, f"{common_tables} SELECT * FROM ({text})" if common_tables else text)
    if not by_name:
        rows = columns.by_position(rows, names, schema)
    values = {name: f"CAST({value} AS {schema[name].dataType.simpleString()})" for name, value in fixed.items()}
    rows = rows.select("*", *(F.expr(value).alias(name) for name, value in values.items()))
    dynamic = overwrite and len(fixed) < len(layout.partition_columns) and writes.overwrites_dynamically(session)
    if overwrite and fixed:
        condition = " AND ".join(f"{quoted(name)} <=> {value}" for name, value in values.items())
    write = Write(
        rows, "overwrite" if overwrite or condition else "append", cast=True, replace_where=condition, dynamic=dynamic
    )
    writes.to_folder(folder, write)


def _fixed_partitions(cursor: Cursor, partition_columns: Sequence[str]) -> dict[str, str]:
    """The SQL of each value in `PARTITION (a = 1, b)`."""
    fixed, known = {}, {name.lower(): name for name in partition_columns}
    for item in cursor.items():
        name = item.word()
        if name.lower() not in known:
            raise AnalysisException(f"[NON_PARTITION_COLUMN] The table is not partitioned by {name}.")
        if item.take("="):
            fixed[known[name.lower()]] = item.until()
        item.end("PARTITION")
    return fixed


def truncate(session: "Session", cursor: Cursor) -> None:
    folder = DeltaFolder.named(session, cursor.name())
    cursor.end("TRUNCATE TABLE")
    writes.to_folder(folder, Write(session.createDataFrame([], folder.layout().schema), "overwrite"))


HANDLERS: dict[str, Handler] = {
    "INSERT INTO": partial(insert, overwrite=False),
    "INSERT OVERWRITE": partial(insert, overwrite=True),
    "TRUNCATE TABLE": truncate,
}
