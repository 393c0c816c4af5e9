"""`sc` and `sqlContext`: what of them needs no JVM."""

import os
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
