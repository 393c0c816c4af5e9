"""A commit's scope: a SQL condition outside which it neither read nor changed a row of its table.

It is noted with the commit. A rollback asks later whether that commit can have met the rows that it would take back.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import StructField
from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from headrace.model.json import Json
from headrace.runtime.spark.syntax import DIALECT

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

NO_ROWS = "FALSE"
WRITTEN_PARTITIONS = "the partitions that it wrote"
"""Of a dynamic overwrite."""

# These mean the same in any session and at any time.
_PLAIN = (
    *(exp.And, exp.Or, exp.Not, exp.Paren, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.GT, exp.GTE, exp.LT, exp.LTE),
    *(exp.In, exp.Between, exp.Is, exp.Literal, exp.Null, exp.Boolean, exp.Neg, exp.Cast, exp.DataType),
    *(exp.DataTypeParam, exp.Column, exp.Identifier),
)


def of_write(mode: str, replace_where: object, *, dynamic: bool) -> str | None:
    """Of one whose rows do not come from the table itself."""
    if mode == "append":
        return NO_ROWS
    if dynamic:
        return WRITTEN_PARTITIONS
    return replace_where if mode == "overwrite" and isinstance(replace_where, str) else None


def of_statement(tree: exp.Expr) -> str | None:
    """Of a MERGE, UPDATE or DELETE that names its table only as the target."""
    alias = tree.this.alias_or_name
    if not isinstance(tree, exp.Merge):
        return _about(where.this, ("", alias)) if (where := tree.args.get("where")) else None
    if any(each.args.get("source") for each in tree.find_all(exp.When)):
        return None
    return _about(tree.args.get("on"), (alias,))


def of_merge(condition: str, alias: str) -> str | None:
    return _about(_parsed(condition), (alias,))


def may_meet(
    session: "Session", scope: str, partitions: Sequence[StructField], files: list[Json], own: list[Json]
) -> bool:
    """Whether the scope may reach into a partition of `files`. `own` are those that its commit added."""
    if scope == NO_ROWS or not files:
        return False
    if not partitions:
        return True
    values = _partition_values(session, partitions, files)
    if scope == WRITTEN_PARTITIONS:
        written = _partition_values(session, partitions, own).collect()
        return bool(set(map(repr, values.collect())) & set(map(repr, written)))
    names = {each.name.lower() for each in partitions}
    for part in _plain_parts(_parsed(scope)):
        if all(not each.table and each.name.lower() in names for each in part.find_all(exp.Column)):
            values = values.filter(F.expr(part.sql(DIALECT)))
    return values.count() > 0


def _partition_values(session: "Session", partitions: Sequence[StructField], files: Iterable[Json]) -> DataFrame:
    keys = [each.metadata.get("delta.columnMapping.physicalName", each.name) for each in partitions]
    texts = {tuple(file["partitionValues"].get(key) or None for key in keys) for file in files}
    rows = session.createDataFrame(list(texts), ", ".join(f"p{index} string" for index in range(len(keys))))
    return rows.select(*(rows[index].cast(each.dataType).alias(each.name) for index, each in enumerate(partitions)))


def _about(condition: exp.Expr | None, qualifiers: Sequence[str]) -> str | None:
    """What the condition asks of the target alone."""
    kept = []
    for part in (each.copy() for each in _plain_parts(condition)):
        columns = list(part.find_all(exp.Column))
        if all(not each.db and each.table.lower() in map(str.lower, qualifiers) for each in columns):
            for column in columns:
                column.set("table", None)
            kept.append(f"({part.sql(DIALECT)})")
    return " AND ".join(kept) or None


def _plain_parts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    """Some of what its ANDs join. To leave one out only widens the scope."""
    pending = [condition] if condition else []
    while pending:
        if isinstance(part := pending.pop().unnest(), exp.And):
            pending += [part.right, part.left]
        elif all(isinstance(each, _PLAIN) for each in part.walk()):
            yield part


def _parsed(condition: str) -> exp.Expr | None:
    try:
        return parse_one(condition, DIALECT)
    except SqlglotError:
        return None
