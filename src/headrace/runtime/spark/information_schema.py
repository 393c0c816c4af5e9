"""`information_schema`. Each catalog has one about itself, and that of `system` is about them all."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from headrace.model.json import Json
from headrace.model.system_tables import CATALOG
from headrace.runtime.access import InsufficientPermissionsError
from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import queries
from headrace.runtime.spark.metastore import Kind, Name

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_Rows = Callable[["Session", str], Iterator[Json]]
_TABLE = "table_catalog=catalog_name table_schema=schema_name table_name=name"
_TAG = "tag_name tag_value"
_CONSTRAINT = "constraint_catalog constraint_schema constraint_name"
_TYPES = {"created": "timestamp", "ordinal_position": "int", "partition_index": "int"}
_TYPE_NAMES = {"bigint": "LONG", "smallint": "SHORT", "tinyint": "BYTE"}


def holds(name: Name) -> bool:
    return len(name) in (2, 3) and name[-2].lower() == "information_schema"


def read(session: "Session", name: Name) -> DataFrame:
    catalog, _, table = (part.lower() for part in session.metastore.full("table", name))
    if table not in _TABLES:
        raise UnsupportedError(f"information_schema.{table}")
    entries, columns = _TABLES[table]
    sources = {each.partition("=")[0]: each.rpartition("=")[2] for each in columns.split()}
    rows = [tuple(map(entry.get, sources.values())) for entry in entries(session, catalog)]
    return session.createDataFrame(rows, ", ".join(f"{each} {_TYPES.get(each, 'string')}" for each in sources))


def _objects(kind: Kind, session: "Session", catalog: str, *, columns: bool = False) -> Iterator[Json]:
    metastore = session.metastore
    if kind == "catalog":
        found = metastore.children(kind, []) if catalog == CATALOG else [metastore.get(kind, [catalog])]
    else:
        parents = _objects("catalog" if kind == "schema" else "schema", session, catalog)
        found = [
            each
            for above in parents
            for each in metastore.children(kind, above["full_name"].split("."), columns=columns)
        ]
    return (each | {"created": datetime.fromtimestamp(each["created_at"] / 1000, UTC)} for each in found)


def _views(session: "Session", catalog: str) -> Iterator[Json]:
    return (each for each in _objects("table", session, catalog) if each["table_type"] == "VIEW")


def _columns(session: "Session", catalog: str) -> Iterator[Json]:
    for table in _objects("table", session, catalog, columns=True):
        for column in _view_columns(session, table) if table["table_type"] == "VIEW" else table.get("columns", ()):
            kind = column["type_text"].partition("<")[0].partition("(")[0]
            yield table | {
                "column_name": column["name"],
                "ordinal_position": column["position"],
                "is_nullable": "YES" if column["nullable"] else "NO",
                "full_data_type": column["type_text"],
                "data_type": _TYPE_NAMES.get(kind, kind.upper()),
                "partition_index": column.get("partition_index"),
                "comment": column.get("comment"),
            }


def _view_columns(session: "Session", view: Json) -> Iterator[Json]:
    """They are not stored. A view that cannot be read, such as one whose table is gone, has none."""
    with suppress(PySparkException, InsufficientPermissionsError):
        for position, field in enumerate(queries.frame_of_view(session, view).schema):
            kind = field.dataType.simpleString()
            yield {"name": field.name, "position": position, "nullable": field.nullable, "type_text": kind}


def _tags(kind: Kind, session: "Session", catalog: str, *, of_columns: bool = False) -> Iterator[Json]:
    for entry in _objects(kind, session, catalog):
        for column, tags in entry.get("entity_tags", {}).items():
            if bool(column) == of_columns:
                yield from (entry | {"column_name": column, "tag_name": key, "tag_value": tags[key]} for key in tags)


def _none(_session: "Session", _catalog: str) -> Iterator[Json]:
    return iter(())


# The rows, and the columns. `a=b` is the column a, from the field b.
_TABLES: dict[str, tuple[_Rows, str]] = {
    "catalogs": (partial(_objects, "catalog"), "catalog_name=name catalog_owner=owner comment created"),
    "schemata": (partial(_objects, "schema"), "catalog_name schema_name=name schema_owner=owner comment created"),
    "tables": (
        partial(_objects, "table"),
        f"{_TABLE} table_type table_owner=owner comment created data_source_format storage_path=storage_location",
    ),
    "columns": (
        _columns,
        f"{_TABLE} column_name ordinal_position is_nullable full_data_type data_type partition_index comment",
    ),
    "views": (_views, f"{_TABLE} view_definition"),
    "volumes": (
        partial(_objects, "volume"),
        "volume_catalog=catalog_name volume_schema=schema_name volume_name=name volume_type volume_owner=owner "
        "comment storage_location created",
    ),
    "routines": (
        partial(_objects, "function"),
        "routine_catalog=catalog_name routine_schema=schema_name routine_name=name routine_owner=owner "
        "full_data_type routine_definition comment created",
    ),
    "catalog_tags": (partial(_tags, "catalog"), f"catalog_name=name {_TAG}"),
    "schema_tags": (partial(_tags, "schema"), f"catalog_name schema_name=name {_TAG}"),
    "table_tags": (partial(_tags, "table"), f"catalog_name schema_name table_name=name {_TAG}"),
    "volume_tags": (partial(_tags, "volume"), f"catalog_name schema_name volume_name=name {_TAG}"),
    "column_tags": (
        partial(_tags, "table", of_columns=True),
        f"catalog_name schema_name table_name=name column_name {_TAG}",
    ),
    # No table here has any of these, and dbt asks about them for every model.
    "row_filters": (_none, f"{_TABLE} filter_name target_columns"),
    "column_masks": (_none, f"{_TABLE} column_name mask_name using_columns"),
    "table_constraints": (_none, f"{_CONSTRAINT} {_TABLE} constraint_type"),
    "key_column_usage": (_none, f"{_CONSTRAINT} {_TABLE} column_name ordinal_position"),
    "referential_constraints": (_none, f"{_CONSTRAINT} {_CONSTRAINT.replace('constraint', 'unique_constraint')}"),
}
