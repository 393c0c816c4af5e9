"""MERGE, UPDATE and DELETE, which Sail carries out."""

import uuid
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from sqlglot import exp

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import queries, writes
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.statements import assignments
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor, parse, quoted

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

# Sail's own count is of the rows that it wrote, changed or not. The commit has the true ones.
_MERGE_COUNTS = {
    "num_updated_rows": "numTargetRowsUpdated",
    "num_deleted_rows": "numTargetRowsDeleted",
    "num_inserted_rows": "numTargetRowsInserted",
}


def merge(session: "Session", cursor: Cursor) -> DataFrame:
    evolves = cursor.take("WITH SCHEMA EVOLUTION") or writes.merges_schemas(session)
    text = _rest(cursor)
    metrics = _evolving_merge(session, text) if evolves else _run(session, f"MERGE {text}")
    counts = {name: metrics.get(metric, 0) for name, metric in _MERGE_COUNTS.items()}
    return _result(session, sum(counts.values()), **counts)


def _evolving_merge(session: "Session", text: str) -> dict[str, int]:
    """A source query goes in as a view, so that a new column has its true type. See `widening`."""
    cursor, views, name = Cursor(text), session.metastore.temporary_views, f"source_{uuid.uuid4().hex}"
    target = cursor.until("USING")
    cursor.expect("USING")
    if cursor.at("("):
        views[name] = queries.query(session, f"SELECT * FROM ({cursor.group()})")
        text = f"{target} USING {name} {cursor.until()}"
    try:
        return _run(session, f"MERGE WITH SCHEMA EVOLUTION {text}")
    finally:
        views.pop(name, None)


def update(session: "Session", cursor: Cursor) -> DataFrame:
    return _result(session, _run(session, f"UPDATE {_rest(cursor)}").get("numUpdatedRows", 0))


def delete(session: "Session", cursor: Cursor) -> DataFrame:
    text = f"DELETE FROM {_rest(cursor)}"
    tree = parse(text)
    if (where := tree.args.get("where")) and where.find(exp.Query):
        return _result(session, _run(session, _as_merge(session, text, where)).get("numTargetRowsDeleted", 0))
    return _result(session, _run(session, text).get("numDeletedRows", 0))


def _as_merge(session: "Session", text: str, where: exp.Where) -> str:
    """Sail cannot delete by a subquery. Rows that agree in the columns which the condition names share their fate."""
    cursor = Cursor(text)
    cursor.expect("DELETE FROM")
    source = Cursor(text[len("DELETE FROM") :]).until()
    name = cursor.name()
    names = DeltaFolder.named(session, name).layout().schema.names
    mentioned = {each.name.lower() for each in where.find_all(exp.Identifier)}
    if not any(each.is_star for each in where.find_all(exp.Column)):
        names = [each for each in names if each.lower() in mentioned] or names
    keys = list(map(quoted, names))
    return (
        f"MERGE INTO {quoted(*name)} AS old USING (SELECT DISTINCT {', '.join(keys)} FROM {source}) AS doomed "
        f"ON {' AND '.join(f'(old.{key} <=> doomed.{key})' for key in keys)} WHEN MATCHED THEN DELETE"
    )


def _rest(cursor: Cursor) -> str:
    if Cursor(cursor.text).at("WITH"):
        raise UnsupportedError("WITH before MERGE, UPDATE or DELETE, only inside their subqueries")
    return cursor.until()


def _run(session: "Session", text: str) -> dict[str, int]:
    """Gives the metrics of the commit, if there was one."""
    tree = parse(text)
    folder = DeltaFolder.named(session, [part.name for part in tree.this.parts])
    with folder.locked():
        # Without ANSI mode a cast would turn a bad string into NULL.
        if not isinstance(tree, exp.Delete) and session.setting("spark.sql.ansi.enabled", "true") == "true":
            tree = parse(text := assignments.with_casts(text, folder.layout().schema))
        before = folder.log().version()
        session.sail_statement(*queries.resolved(session, text, tree))
        (commit,) = folder.log().history(1)
    metrics = commit.get("operationMetrics", {}) if commit["version"] > before else {}
    return {name: int(value) for name, value in metrics.items()}


def _result(session: "Session", affected: int, **counts: int) -> DataFrame:
    counts = {"num_affected_rows": affected} | counts
    return session.sail_query("SELECT " + ", ".join(f"{count}L AS {name}" for name, count in counts.items()))


HANDLERS: dict[str, Handler] = {
    "MERGE": merge,
    "UPDATE": update,
    "DELETE FROM": delete,
}
