"""`sc`, `sqlContext` and `toJSON`: what of them needs no JVM."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from headrace.runtime import spark
from headrace.runtime.context import Missing

_LABELS_AND_LOGS = ("setLogLevel", "setJobGroup", "setJobDescription", "setLocalProperty", "setCheckpointDir", "stop")
_OF_THE_SESSION = ("sql", "table", "read", "readStream", "createDataFrame", "range", "udf", "streams")


class SparkContext(Missing):
    defaultParallelism = os.cpu_count() or 1

    def __init__(self) -> None:
        super().__init__("sc")

    def __getattr__(self, name: str) -> Any:
        if name in _LABELS_AND_LOGS:
            return lambda *_arguments, **_options: None
        return super().__getattr__(name)

    @property
    def appName(self) -> str:
        return str(spark.session().conf.get("spark.app.name", "Databricks Shell"))

    @property
    def version(self) -> str:
        return spark.session().version


class SqlContext(Missing):
    def __init__(self) -> None:
        super().__init__("sqlContext")

    def __getattr__(self, name: str) -> Any:
        return getattr(spark.session(), name) if name in _OF_THE_SESSION else super().__getattr__(name)

    def setConf(self, key: str, value: str) -> None:
        spark.session().conf.set(key, value)

    def getConf(self, key: str, *default: str) -> str | None:
        return spark.session().conf.get(key, *default)


class JsonRows(Missing):
    """What `toJSON` gives. Code expects an RDD of strings, where PySpark's client would give a DataFrame of rows."""

    def __init__(self, frame: Any, convert: Callable[[str], Any] = str) -> None:
        super().__init__("RDD")
        self._frame = frame
        self._convert = convert

    def map(self, f: Callable[[Any], Any]) -> "JsonRows":
        return JsonRows(self._frame, lambda text: f(self._convert(text)))

    def toLocalIterator(self) -> Iterator[Any]:
        return (self._convert(row[0]) for row in self._frame.toLocalIterator())

    def collect(self) -> list[Any]:
        return [self._convert(row[0]) for row in self._frame.collect()]

    def take(self, num: int) -> list[Any]:
        return [self._convert(row[0]) for row in self._frame.take(num)]

    def first(self) -> Any:
        if not (taken := self.take(1)):
            raise ValueError("RDD is empty")
        return taken[0]

    def count(self) -> int:
        return int(self._frame.count())

    def isEmpty(self) -> bool:
        return bool(self._frame.isEmpty())
