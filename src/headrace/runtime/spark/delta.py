"""One Delta table's folder. Sail reads and writes the rows; `deltalake` does the rest."""

import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from deltalake import DeltaTable, Schema
from deltalake.transaction import AddAction, create_table_with_add_actions
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import proto
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.types import (
    BinaryType,
    DateType,
    DecimalType,
    IntegralType,
    StringType,
    StructField,
    StructType,
    TimestampType,
)

from headrace.model.json import Json
from headrace.model.system_tables import is_system
from headrace.runtime import access
from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.syntax import quoted

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

# Only the catalog keeps the others. They tune storage, or turn on features with which Sail cannot write the table.
_LOGGED_PROPERTIES = ("delta.appendOnly", "delta.deletedFileRetentionDuration", "delta.logRetentionDuration")
_INDEXED_COLUMNS = 32


@dataclass(frozen=True)
class Layout:
    schema: StructType
    partition_columns: Sequence[str]
    properties: Mapping[str, str]


@dataclass(frozen=True)
class DeltaFolder:
    session: "Session"
    path: Path
    label: str
    """What the user calls it."""
    table: str = ""
    """Its full name, if it was found in the catalog."""

    @classmethod
    def named(cls, session: "Session", name: Name) -> "DeltaFolder":
        """An existing table, by its name or as delta.`path`."""
        if is_path(name):
            return cls(session, session.locations.local(name[1]), name[1]).existing()
        if session.metastore.temporary_view(name) is None:
            table = session.metastore.get("table", name)
            if table["table_type"] != "VIEW":
                return cls.of(session, table)
        raise AnalysisException(f"[EXPECT_TABLE_NOT_VIEW] {'.'.join(name)} is a view, and this needs a table.")

    @classmethod
    def of(cls, session: "Session", table: Json) -> "DeltaFolder":
        """`table` is as the catalog describes it."""
        if is_system(table["full_name"]):
            raise AnalysisException(f"{table['full_name']} is a system table. It is read-only, and has no Delta log.")
        name, path = table["full_name"], Path(table["storage_location"])
        if table["data_source_format"] != "DELTA":
            raise UnsupportedError(f"reading or writing the Iceberg table {name}, which only triggers can watch")
        if not path.is_absolute():
            raise UnsupportedError(f"reading or writing the table {name} on S3, which only triggers can watch")
        access.require("SELECT", "table", name)
        return cls(session, path, name, name).existing()

    @property
    def exists(self) -> bool:
        return any((self.path / "_delta_log").glob("*.json"))

    @property
    def url(self) -> str:
        return self.session.locations.plain(self.path)

    @property
    def sql(self) -> str:
        return f"delta.{quoted(self.url)}"

    def existing(self) -> "DeltaFolder":
        if not self.exists:
            condition = "DELTA_MISSING_DELTA_TABLE" if self.path.exists() else "PATH_NOT_FOUND"
            raise AnalysisException(f"[{condition}] There is no Delta table at {self.label}.")
        return self

    def log(self) -> DeltaTable:
        return DeltaTable(self.url)

    def layout(self) -> Layout:
        log = self.log()
        schema = StructType.fromJson(json.loads(log.schema().to_json()))
        return Layout(schema, log.metadata().partition_columns, log.metadata().configuration)

    def read(self, options: Mapping[str, str] | None = None) -> DataFrame:
        return DataFrameReader(self.session).options(**options or {}).load(self.url, "delta")

    @contextmanager
    def locked(self, *, shared: bool = False) -> Iterator[None]:
        """Writers on this host take turns where they would otherwise conflict. Only appends can share."""
        access.require_change(self.table, self.path)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def write(self, rows: DataFrame, mode: str, partition_columns: Sequence[str], **options: str) -> None:
        """Sail's own write, for rows that have exactly the table's columns."""
        for name in partition_columns:
            # Sail would log -1.5 as "-1.-50", after which nothing can open the table, and would change bytes.
            kind = rows.schema[name].dataType
            if isinstance(kind, BinaryType) or (isinstance(kind, DecimalType) and kind.scale):
                raise UnsupportedError(f"partitioning by {name}, which is {kind.simpleString()}")
        writer = rows.write.format("delta").mode(mode).partitionBy(list(partition_columns)).options(**options)
        command: proto.Command = writer._write.command(self.session.client)  # type: ignore[attr-defined]
        command.write_operation.path = self.url
        self.session.sail_command(command)

    def define(self, layout: Layout, rows: DataFrame | None) -> None:
        """Creates or replaces the table in one commit.

        Sail would move partition columns to the end, take NOT NULL from the rows, and lose comments. So it only writes
        the files, as a table of their own, and they are committed here.
        """
        if constraints := [key for key in layout.properties if key.startswith("delta.constraints.")]:
            raise UnsupportedError(f"the table property {constraints[0]}")
        properties = {k: v for k, v in layout.properties.items() if k in _LOGGED_PROPERTIES}
        statistics = _statistics(layout)
        schema = Schema.from_json(layout.schema.json())
        create_table_with_add_actions(
            self.url,
            schema,
            [] if rows is None else self._written_files(rows, layout.partition_columns, statistics),
            mode="overwrite" if self.exists else "error",
            partition_by=list(layout.partition_columns),
            configuration=properties | statistics,
        )

    def add_columns(self, fields: Sequence[StructField]) -> None:
        """A struct that the table already has gains the fields that it lacks."""
        self.log().alter.add_columns(Schema.from_json(StructType(list(fields)).json()).fields)

    def _written_files(
        self, rows: DataFrame, partition_columns: Sequence[str], properties: Mapping[str, str]
    ) -> list[AddAction]:
        staging = DeltaFolder(self.session, self.path / f"_staging-{uuid.uuid4().hex}", self.label)
        staging.path.mkdir()
        try:
            staging.write(rows, "append", partition_columns, **properties)
            commit = (staging.path / "_delta_log" / f"{0:020}.json").read_bytes().splitlines()
            files = []
            for add in filter(None, (json.loads(action).get("add") for action in commit)):
                name = unquote(add["path"])
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (staging.path / name).rename(self.path / name)
                files.append(
                    AddAction(name, add["size"], add["partitionValues"], add["modificationTime"], True, add["stats"])
                )
            return files
        finally:
            shutil.rmtree(staging.path)


def _statistics(layout: Layout) -> dict[str, str]:
    """Keeps none for floating point. They leave out NaN, and where least equals greatest Sail reads NaN as that."""
    names = [
        field.name
        for field in layout.schema
        if isinstance(field.dataType, IntegralType | DecimalType | StringType | DateType | TimestampType)
        and field.name not in layout.partition_columns
        and field.name.isascii()
        and field.name.isidentifier()
    ]
    if not names:
        return {"delta.dataSkippingNumIndexedCols": "0"}
    return {"delta.dataSkippingStatsColumns": ",".join(names[:_INDEXED_COLUMNS])}


def is_path(name: Name, formats: Sequence[str] = ("delta",)) -> bool:
    return len(name) == 2 and name[0].lower() in formats and "/" in name[1]
