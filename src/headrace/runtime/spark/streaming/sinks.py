"""Where the batches of a stream go."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from headrace.runtime.spark import columns, writes
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.streaming.checkpoints import Records
from headrace.runtime.spark.writes import Write

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

# Temporary views belong to the task. Two functions that each name their batch `updates` must not meet.
_one_function_at_a_time = threading.Lock()


class Sink(ABC):
    description: str

    def open(self, schema: StructType) -> None:  # noqa: B027
        """Before the first batch, if any comes."""

    def last_done(self, load_id: str, commits: Records) -> int:
        return commits.last()

    @abstractmethod
    def add(self, rows: DataFrame, load_id: str, batch_id: int) -> None: ...


class FunctionSink(Sink):
    description = "ForeachBatchSink"

    def __init__(self, function: Callable[[DataFrame, int], object]) -> None:
        self._function = function

    def add(self, rows: DataFrame, load_id: str, batch_id: int) -> None:
        with _one_function_at_a_time:
            self._function(rows, batch_id)


class MemorySink(Sink):
    description = "MemorySink"

    def __init__(self, session: "Session", name: str, *, complete: bool) -> None:
        self._session, self._name, self._complete = session, name, complete
        self._tables: list[pa.Table] = []

    def open(self, schema: StructType) -> None:
        self._schema = columns.storable(schema)
        self._show(self._session.createDataFrame([], self._schema))

    def add(self, rows: DataFrame, load_id: str, batch_id: int) -> None:
        self._tables = [*([] if self._complete else self._tables), rows.toArrow()]
        whole = pa.concat_tables(self._tables, promote_options="permissive")
        self._show(self._session.createDataFrame(whole if len(whole) else [], self._schema))

    def _show(self, rows: DataFrame) -> None:
        self._session.metastore.add_temporary_view([self._name], rows, replace=True)


class TableSink(Sink):
    def __init__(self, session: "Session", name: Name, write: Write) -> None:
        """`name` is a full one, or delta.`path`."""
        self._session, self._name, self._write = session, name, write
        self.description = f"DeltaSink[{'.'.join(name)}]"

    def open(self, schema: StructType) -> None:
        empty = replace(self._write, mode="ignore", schema=columns.storable(schema))
        writes.to_table(self._session, self._name, empty)
        self._folder = DeltaFolder.named(self._session, self._name)
        self._folder.refuse_derived()

    def last_done(self, load_id: str, commits: Records) -> int:
        version = self._folder.transaction_version(load_id)
        last = commits.last()
        # The table cannot speak for batches that went elsewhere before the stream was pointed at it.
        while last > (-1 if version is None else version) and commits.get(last)["sink"] == self.description:
            last -= 1
        return last if version is None else max(last, version)

    def add(self, rows: DataFrame, load_id: str, batch_id: int) -> None:
        writes.to_folder(self._folder, replace(self._write, rows=rows, transaction=(load_id, batch_id)))
