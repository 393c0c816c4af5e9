"""INSERT and TRUNCATE."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import StructType

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import columns, commits, delta_files, queries, writes
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.delta_log import DEFAULT, GENERATED
from headrace.runtime.spark.statements import clauses
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor, quoted
from headrace.runtime.spark.writes import Write

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_QUERY = ("SELECT", "VALUES", "WITH", "FROM")


def insert(session: "Session", cursor: Cursor, *, overwrite: bool) -> DataFrame:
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
    text, omitted = (cursor.until(), []) if by_name else _with_defaults(cursor.until(), names, schema)
    rows = queries.query(session, f"{common_tables} SELECT * FROM ({text})" if common_tables else text)
    if not by_name:
        rows = columns.by_position(rows, names, schema).drop(*omitted)
    values = {name: f"CAST({value} AS {schema[name].dataType.simpleString()})" for name, value in fixed.items()}
    rows = rows.select("*", *(F.expr(value).alias(name) for name, value in values.items()))
    dynamic = overwrite and len(fixed) < len(layout.partition_columns) and writes.overwrites_dynamically(session)
    if overwrite and fixed:
        condition = " AND ".join(f"{quoted(name)} <=> {value}" for name, value in values.items())
    write = Write(
        rows, "overwrite" if overwrite or condition else "append", cast=True, replace_where=condition, dynamic=dynamic
    )
    count = writes.to_folder(folder, write)
    return commits.result(session, {"num_affected_rows": count, "num_inserted_rows": count})


def _with_defaults(text: str, names: Sequence[str], schema: StructType) -> tuple[str, list[str]]:
    """Writes out each DEFAULT in VALUES. Also gives the columns that have nothing else, which the write fills in."""
    cursor, rows = Cursor(text), []
    if "DEFAULT" not in text.upper() or not cursor.take("VALUES"):
        return text, []
    while cursor.at("("):
        rows.append([item.text for item in cursor.items()])
        cursor.take(",")
    if not cursor.done or any(len(row) != len(names) for row in rows):
        return text, []
    omitted = []
    for position, name in enumerate(names):
        asking, metadata = [row for row in rows if row[position].upper() == "DEFAULT"], schema[name].metadata
        if len(asking) == len(rows):
            omitted.append(name)
        elif asking and GENERATED in metadata:
            raise UnsupportedError(f"both DEFAULT and values for the generated column {name}")
        for row in asking:
            row[position] = "NULL" if name in omitted else f"({metadata.get(DEFAULT, 'NULL')}\n)"
    return "VALUES " + ", ".join(f"({', '.join(row)})" for row in rows), omitted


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
    with commits.upkeep(folder, "TRUNCATE") as (draft, metrics):
        commits.require_removable(folder, draft.layout())
        metrics["numRemovedFiles"] = delta_files.clear(draft)


HANDLERS: dict[str, Handler] = {
    "INSERT INTO": partial(insert, overwrite=False),
    "INSERT OVERWRITE": partial(insert, overwrite=True),
    "TRUNCATE TABLE": truncate,
}
