"""`DeltaTable`. It holds only a name, so it always shows the table as it is now."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from headrace.runtime import spark
from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import statements
from headrace.runtime.spark.delta import DeltaFolder, is_path
from headrace.runtime.spark.delta_api.builders import DeltaOptimizeBuilder, DeltaTableBuilder
from headrace.runtime.spark.delta_api.merges import Assignments, DeltaMergeBuilder, Expression, required
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.syntax import name_parts, quoted, string

if TYPE_CHECKING:
    from headrace.runtime.spark.writes import Mode


class DeltaTable:
    def __init__(self, name: Name, alias: str | None = None, frames: set[int] | None = None) -> None:
        self._frames = set() if frames is None else frames
        self._session = spark.session()
        folder = DeltaFolder.named(self._session, name)
        self._name = folder.table.split(".") if folder.table else name
        self._alias = alias or ("target" if is_path(name) else name[-1])

    @classmethod
    def forName(cls, sparkSession: object, tableOrViewName: str) -> "DeltaTable":
        return cls(name_parts(tableOrViewName))

    @classmethod
    def forPath(cls, sparkSession: object, path: str, hadoopConf: Mapping[str, str] | None = None) -> "DeltaTable":
        if hadoopConf:
            raise UnsupportedError("hadoopConf in DeltaTable.forPath")
        return cls(["delta", path if "/" in path else f"./{path}"])

    @classmethod
    def isDeltaTable(cls, sparkSession: object, identifier: str) -> bool:
        """Of a path. As in Delta Lake, a table's name gives False."""
        session = spark.session()
        if identifier.lower().startswith("delta.`"):
            identifier = name_parts(identifier)[1]
        try:
            return "/" in identifier and DeltaFolder.at(session, identifier).exists
        except AnalysisException:
            return False

    @classmethod
    def create(cls, sparkSession: object = None) -> DeltaTableBuilder:
        return _builder("error")

    @classmethod
    def createIfNotExists(cls, sparkSession: object = None) -> DeltaTableBuilder:
        return _builder("ignore")

    @classmethod
    def createOrReplace(cls, sparkSession: object = None) -> DeltaTableBuilder:
        return _builder("replace")

    @classmethod
    def replace(cls, sparkSession: object = None) -> DeltaTableBuilder:
        return _builder("replace", must_exist=True)

    @classmethod
    def convertToDelta(cls, *_arguments: object, **_options: object) -> NoReturn:
        raise UnsupportedError("DeltaTable.convertToDelta")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"Headrace does not support DeltaTable.{name}.")

    def toDF(self) -> DataFrame:
        frame = self._session.table(quoted(*self._name)).alias(self._alias)
        self._frames.add(self._session.relation_of(frame).common.plan_id)
        return frame

    def alias(self, aliasName: str) -> "DeltaTable":
        return DeltaTable(self._name, aliasName, self._frames)

    def merge(self, source: DataFrame, condition: Expression) -> DeltaMergeBuilder:
        if not isinstance(source, DataFrame) or condition is None:
            raise TypeError("merge takes a DataFrame and a condition.")
        return DeltaMergeBuilder(self._session, self._name, self._alias, source, condition, self._frames)

    def update(self, condition: Expression | None = None, set: Assignments | None = None) -> DataFrame:
        values = required("set", set)
        if isinstance(condition, str | None) and all(isinstance(value, str) for value in values.values()):
            assignments = ", ".join(f"{quoted(*name_parts(key))} = {value}\n" for key, value in values.items())
            return self._run("UPDATE", f"AS {quoted(self._alias)} SET {assignments} {_where(condition)}")
        return self._each_row("UPDATE").whenNotMatchedBySourceUpdate(condition, values).execute()

    def delete(self, condition: Expression | None = None) -> DataFrame:
        if isinstance(condition, str | None):
            return self._run("DELETE FROM", f"AS {quoted(self._alias)} {_where(condition)}")
        return self._each_row("DELETE").whenNotMatchedBySourceDelete(condition).execute()

    def history(self, limit: int | None = None) -> DataFrame:
        return self._run("DESCRIBE HISTORY", "" if limit is None else f"LIMIT {limit:d}")

    def detail(self) -> DataFrame:
        return self._run("DESCRIBE DETAIL")

    def restoreToVersion(self, version: int) -> DataFrame:
        return self._run("RESTORE TABLE", f"TO VERSION AS OF {version:d}")

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        return self._run("RESTORE TABLE", f"TO TIMESTAMP AS OF {string(timestamp)}")

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        return self._run("VACUUM", "" if retentionHours is None else f"RETAIN {math.ceil(retentionHours)} HOURS")

    def optimize(self) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(partial(self._run, "OPTIMIZE"))

    def _each_row(self, operation: str) -> DeltaMergeBuilder:
        """A Column has no SQL, and only a MERGE takes one. No row of the table matches this source."""
        nothing = self._session.range(0).toDF("headrace_nothing")
        return DeltaMergeBuilder(
            self._session, self._name, self._alias, nothing, "headrace_nothing = 0", self._frames, operation
        )

    def _run(self, verb: str, rest: str = "") -> DataFrame:
        return statements.run(self._session, f"{verb} {quoted(*self._name)} {rest}")


def _builder(mode: "Mode", **options: Any) -> DeltaTableBuilder:
    return DeltaTableBuilder(spark.session(), mode, DeltaTable, **options)


def _where(condition: str | None) -> str:
    return "" if condition is None else f"WHERE ({condition}\n)"
