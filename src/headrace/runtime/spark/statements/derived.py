"""CREATE, REFRESH and DROP of materialized views and streaming tables."""

import json
from dataclasses import replace as changed
from functools import partial
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql.types import StructType

from headrace.model.json import Json
from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import queries
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.statements import clauses
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.streaming import refreshes, stream_queries
from headrace.runtime.spark.syntax import Cursor, quoted
from headrace.runtime.spark.writes import Write

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_VIEW, _TABLE = "MATERIALIZED VIEW", "STREAMING TABLE"
DECLARED = "headrace.declaredColumns"
"""A table property: the schema, if the statement gave one."""


def create(session: "Session", cursor: Cursor, *, kind: str, existing: str) -> None:
    """`existing` is REPLACE, REFRESH or empty."""
    metastore = session.metastore
    if_missing = cursor.take("IF NOT EXISTS")
    name = metastore.full("table", cursor.name())
    query, shape = _definition(session, cursor, kind)
    fields: Json = {"view_definition": query, "comment": shape.comment or "", "properties": dict(shape.properties)}
    if metastore.find("table", name) is None and _create(session, name, kind, shape, fields):
        return
    if if_missing:
        return
    if not existing:
        raise metastore.already_exists("table", name)
    _fill(_folder(session, _of_kind(session, name, kind)), kind, query, shape, full=existing == "REPLACE")
    metastore.update("table", name, fields)


def _definition(session: "Session", cursor: Cursor, kind: str) -> tuple[str, Write]:
    items = cursor.items() if cursor.at("(") and not cursor.at("( SELECT") else []
    if any(Cursor(item.text).until("EXPECT (") != item.text for item in items):
        raise UnsupportedError("expectations (CONSTRAINT … EXPECT)")
    names = [item.word() for item in items]
    is_typed = not all(item.done or item.at("COMMENT") for item in items)
    declared = Cursor(f"({', '.join(item.text for item in items)})")
    shape = Write(None, "replace", StructType(clauses.column_list(session, declared)) if is_typed else None)
    while clause := cursor.take("PARTITIONED BY", "CLUSTER BY", "COMMENT", "TBLPROPERTIES"):
        if clause == "PARTITIONED BY":
            shape = changed(shape, partition_columns=clauses.names(cursor))
        elif clause == "CLUSTER BY":
            _ = cursor.take("AUTO", "NONE") or cursor.group()
        elif clause == "COMMENT":
            shape = changed(shape, comment=cursor.string())
        else:
            shape = changed(shape, properties=clauses.properties(cursor))
    if clause := cursor.at("SCHEDULE", "TRIGGER"):
        raise UnsupportedError(f"{clause} in CREATE {kind}. Run REFRESH from a job with a schedule or a table trigger")
    if not cursor.take("AS"):
        cursor.end(f"CREATE {kind}")
        raise UnsupportedError(f"CREATE {kind} without a query")
    text = cursor.until()
    if stream_queries.has_stream(text) != (kind == _TABLE):
        raise AnalysisException(
            "The query of a streaming table reads a STREAM, and that of a materialized view cannot."
        )
    query = stream_queries.with_full_names(session, text)
    if names and not is_typed:
        query = f"SELECT * FROM ({query}\n) AS renamed ({', '.join(map(quoted, names))})"
    if shape.schema:
        shape = changed(shape, properties={**shape.properties, DECLARED: shape.schema.json()})
    return query, shape


def _create(session: "Session", name: Name, kind: str, shape: Write, fields: Json) -> bool:
    """False if another task took the name first."""
    staged = DeltaFolder.stored(session, session.metastore.stage_table(name), ".".join(name))
    folder = changed(staged, allows_derived=True)
    folder.create_folder()
    try:
        _fill(folder, kind, fields["view_definition"], shape, full=True)
    except BaseException:
        folder.delete_folder()
        raise
    session.metastore.announce(name, folder.location)
    place = {"table_type": kind.replace(" ", "_"), "storage_location": folder.location}
    if not (created := session.metastore.create("table", name, fields | place)):
        folder.delete_folder()
    return created


def refresh(session: "Session", cursor: Cursor, *, kind: str) -> None:
    table = _of_kind(session, cursor.name(), kind)
    full = bool(cursor.take("FULL"))
    cursor.take("SYNC", "ASYNC")
    cursor.end(f"REFRESH {kind}")
    folder, properties = _folder(session, table), table.get("properties", {})
    schema = StructType.fromJson(json.loads(properties[DECLARED])) if DECLARED in properties else None
    shape = Write(None, "replace", schema, folder.layout().partition_columns, properties)
    _fill(folder, kind, table["view_definition"], shape, full=full)


def _refresh_table(session: "Session", cursor: Cursor) -> None:
    """For any other table this is about caches, of which there are none."""
    name = Cursor(text := cursor.until()).name()
    table = session.metastore.find("table", name) if len(name) != 2 or "/" not in name[1] else None
    if table and (kind := table["table_type"].replace("_", " ")) in (_VIEW, _TABLE):
        refresh(session, Cursor(text), kind=kind)
    else:
        queries.relation(session, (rest := Cursor(text)).name())
        rest.end("REFRESH TABLE")


def drop(session: "Session", cursor: Cursor, *, kind: str) -> None:
    if_exists = bool(cursor.take("IF EXISTS"))
    name = cursor.name()
    cursor.end(f"DROP {kind}")
    if session.metastore.find("table", name):
        _of_kind(session, name, kind)
    session.metastore.drop("table", name, if_exists=if_exists)


def _fill(folder: DeltaFolder, kind: str, query: str, shape: Write, *, full: bool) -> None:
    if kind == _VIEW:
        refreshes.materialized_view(folder, query, shape)
    else:
        refreshes.streaming_table(folder, query, shape, full=full)


def _of_kind(session: "Session", name: Name, kind: str) -> Json:
    table = session.metastore.get("table", name)
    if table["table_type"] != kind.replace(" ", "_"):
        raise AnalysisException(f"[WRONG_COMMAND_FOR_OBJECT_TYPE] {table['full_name']} is not a {kind.lower()}.")
    return table


def _folder(session: "Session", table: Json) -> DeltaFolder:
    return changed(DeltaFolder.of(session, table), allows_derived=True)


HANDLERS: dict[str, Handler] = {
    **{
        f"CREATE {words} {kind}": partial(create, kind=kind, existing=words.removeprefix("OR "))
        for words in ("", "OR REPLACE", "OR REFRESH")
        for kind in (_VIEW, _TABLE)
    },
    **{f"REFRESH {kind}": partial(refresh, kind=kind) for kind in (_VIEW, _TABLE)},
    **{f"DROP {kind}": partial(drop, kind=kind) for kind in (_VIEW, _TABLE)},
    "REFRESH TABLE": _refresh_table,
}
