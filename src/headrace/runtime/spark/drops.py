"""`drop(col("b.id"))`, which Sail would ignore. It does know a column by the step that it came through."""

import re
from collections.abc import Iterator
from typing import Any

from pyspark.sql.connect import proto
from pyspark.sql.connect.column import Column
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.expressions import ColumnReference, SQLExpression

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark.syntax import quoted

_PART = re.compile(r"`(?:[^`]|``)*`|[^.]+")
_drop = DataFrame.drop


def drop(self: Any, *cols: Any) -> Any:
    return _drop(self, *(_by_step(self, each) for each in cols))


def _by_step(frame: Any, column: Any) -> Any:
    if len(parts := _name(column)) < 2:
        return column
    *_, qualifier, name = parts
    sources = list(_sources(frame.sparkSession.relation_of(frame)))
    named = [each for each in sources if each.subquery_alias.alias.lower() == qualifier.lower()]
    if len(named) == 1:
        return Column(ColumnReference(quoted(name), named[0].common.plan_id))
    # Spark too ignores a struct's field, and a name that means nothing. The aliases inside a query cannot be seen.
    if named or any(each.WhichOneof("rel_type") in ("sql", "with_relations") for each in sources):
        names = [each.lower() for each in frame.columns]
        if name.lower() in names and parts[0].lower() not in names:
            raise UnsupportedError(f"dropping {'.'.join(parts)} here. Drop it by its bare name, or select the others")
    return column


def _name(column: Any) -> list[str]:
    match column._expr if isinstance(column, Column) else None:
        case ColumnReference(_unparsed_identifier=text):
            pass
        case SQLExpression(_expr=text) if re.fullmatch(r"[\w.`]+", text):
            pass
        case _:
            return []
    return [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in _PART.findall(text)]


def _sources(relation: proto.Relation) -> Iterator[proto.Relation]:
    """The steps that have no input, or an alias, which hides those below it."""
    pending = [relation]
    while pending:
        relation = pending.pop()
        step = getattr(relation, relation.WhichOneof("rel_type") or "")
        inputs = [value for field, value in step.ListFields() if field.name in ("input", "left", "right", "left_input")]
        if inputs and not isinstance(step, proto.SubqueryAlias):
            pending += [each for each in inputs if isinstance(each, proto.Relation)]
        else:
            yield relation
