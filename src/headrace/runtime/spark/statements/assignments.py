"""The casts that Databricks adds to the values of UPDATE and MERGE, where Sail would refuse a string."""

from collections.abc import Iterator

from pyspark.sql.types import (
    BooleanType,
    DateType,
    NullType,
    NumericType,
    StringType,
    StructType,
    TimestampNTZType,
    TimestampType,
)

from headrace.runtime.spark import columns
from headrace.runtime.spark.syntax import Cursor, Edit, edited, tokenize

_FROM_TEXT = DateType, TimestampType, TimestampNTZType, StringType
_NEXT_CLAUSE = ("WHERE", "WHEN MATCHED", "WHEN NOT MATCHED")


def with_casts(text: str, table: StructType) -> str:
    edits: list[Edit] = []
    for _, name, start, value in found(text, table):
        if value.upper() == "DEFAULT":
            continue
        field = columns.field_named(table, name)
        kind = field.dataType if field else NullType()
        is_string = all(token.word == "'" for token in tokenize(value))
        if isinstance(kind, _FROM_TEXT) or (is_string and isinstance(kind, NumericType | BooleanType)):
            # By way of text, since Sail would take a number for a count of days.
            edits.append((start, start + len(value), f" CAST(CAST({value} AS STRING) AS {kind.simpleString()})"))
    return edited(text, edits)


def found(text: str, table: StructType) -> Iterator[tuple[str, str, int, str]]:
    """Each clause and column's name, with the position and the text of its value."""
    cursor = Cursor(text)
    while cursor.until("SET", "THEN INSERT") and (clause := cursor.take("SET", "THEN INSERT")):
        if cursor.at("*"):
            continue
        if clause == "SET":
            while True:
                *qualifiers, name = cursor.name()
                cursor.expect("=")
                position, value = cursor.position, cursor.until(",", *_NEXT_CLAUSE)
                # `address.since` is a field of a struct, and not the column `since`.
                if not any(_is_struct(table, each) for each in qualifiers):
                    yield clause, name, position, value
                if not cursor.take(","):
                    break
        else:
            names = [item.name()[-1] for item in cursor.items()] if cursor.at("(") else table.names
            cursor.expect("VALUES (")
            for name in names:
                yield clause, name, cursor.position, cursor.until(",", ")")
                if not cursor.take(","):
                    break
            cursor.until(")")
            cursor.expect(")")


def _is_struct(table: StructType, name: str) -> bool:
    field = columns.field_named(table, name)
    return field is not None and isinstance(field.dataType, StructType)
