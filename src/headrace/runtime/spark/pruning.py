"""Keeps Sail's DELETE from passing over files that hold matching rows.

For `code > 5` it casts a file's least and greatest text to numbers. But '10' lies between '1' and '2'.
"""

from pyspark.sql.types import StringType, StructType
from sqlglot import exp

from headrace.runtime.spark.delta_log import Layout
from headrace.runtime.spark.syntax import edited, parse


def guarded(statement: str, layout: Layout) -> str:
    """Hides a column of text from the statistics, except where it is compared with text."""
    names = {
        field.name.lower()
        for field in layout.schema
        if isinstance(field.dataType, StringType | StructType) and field.name not in layout.partition_columns
    }
    if not names or not (where := parse(statement).args.get("where")):
        return statement
    edits = []
    for column in where.find_all(exp.Column):
        if any(part.name.lower() in names for part in column.parts) and not _is_compared_with_text(column):
            start, end = column.parts[0].meta["start"], column.parts[-1].meta["end"] + 1
            edits.append((start, end, f"if({statement[start:end]} IS NULL, NULL, {statement[start:end]})"))
    return edited(statement, edits)


def _is_compared_with_text(column: exp.Column) -> bool:
    parent = column.parent
    return isinstance(parent, exp.Predicate) and all(
        each is column or each.is_string or isinstance(each, exp.Null) for each in parent.iter_expressions()
    )
