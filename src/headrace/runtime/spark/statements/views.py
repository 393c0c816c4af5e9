"""CREATE and DROP VIEW."""

from functools import partial
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException

from headrace.model.json import Json
from headrace.runtime.spark import columns, queries
from headrace.runtime.spark.metastore import GLOBAL_TEMP, Name
from headrace.runtime.spark.statements import clauses
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor, quoted

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


def create(session: "Session", cursor: Cursor, *, replace: bool, scope: str) -> None:
    """`scope` is the words before VIEW, and empty for a permanent one."""
    metastore = session.metastore
    if_missing = not scope and cursor.take("IF NOT EXISTS")
    name = cursor.name()
    if scope and len(name) > 1:
        raise AnalysisException(f"[TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS] {'.'.join(name)} cannot name a temporary view.")
    name = metastore.full("table", name) if not scope else [GLOBAL_TEMP, *name] if "GLOBAL" in scope else name
    names = [item.word() for item in cursor.items()] if cursor.at("(") else []
    if scope and not names and cursor.take("USING"):
        source = cursor.word()
        options = clauses.properties(cursor) if cursor.take("OPTIONS") else {}
        cursor.end("CREATE VIEW")
        metastore.add_temporary_view(name, session.read.options(**options).load(format=source), replace=replace)
        return
    comment = cursor.string() if cursor.take("COMMENT") else None
    if not cursor.take("AS"):
        cursor.end("CREATE VIEW")
    definition = queries.with_full_names(session, cursor.until(), permanent=not scope)
    if names:
        definition = f"SELECT * FROM ({definition}) AS {quoted(name[-1])} ({', '.join(map(quoted, names))})"
    columns.check_unique(queries.view_frame(session, name, definition).columns)
    fields: Json = {"view_definition": definition, "comment": comment or ""}
    if scope:
        metastore.add_temporary_view(name, definition, replace=replace)
    elif not metastore.create("table", name, fields | {"table_type": "VIEW"}) and not if_missing:
        if not replace:
            raise metastore.already_exists("table", name)
        _refuse_table(session, name)
        metastore.update("table", name, fields)


def drop(session: "Session", cursor: Cursor) -> None:
    if_exists = bool(cursor.take("IF EXISTS"))
    name = cursor.name()
    cursor.end("DROP VIEW")
    if not session.metastore.drop_temporary_view(name):
        _refuse_table(session, name)
        session.metastore.drop("table", name, if_exists=if_exists)


def _refuse_table(session: "Session", name: Name) -> None:
    if (table := session.metastore.find("table", name)) and table["table_type"] != "VIEW":
        raise AnalysisException(f"[WRONG_COMMAND_FOR_OBJECT_TYPE] {table['full_name']} is a table, and not a view.")


HANDLERS: dict[str, Handler] = {
    **{
        f"CREATE {replace} {scope} VIEW": partial(create, replace=bool(replace), scope=scope)
        for replace in ("", "OR REPLACE")
        for scope in ("", "TEMP", "TEMPORARY", "GLOBAL TEMP", "GLOBAL TEMPORARY")
    },
    "DROP VIEW": drop,
}
