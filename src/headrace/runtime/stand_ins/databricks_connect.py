"""`databricks.connect`. As on a cluster, whatever the builder is told, it gives the task's own session."""

from collections.abc import Callable
from typing import Any, Self

from headrace.runtime import spark

_WHERE_TO_CONNECT = (
    *("remote", "serverless", "host", "token", "clusterId", "profile", "sdkConfig"),
    *("userAgent", "header", "headers", "validateSession", "appName", "usagePolicy"),
)


class _Builder:
    def __getattr__(self, name: str) -> Callable[..., Self]:
        if name not in _WHERE_TO_CONNECT:
            raise AttributeError(f"Headrace does not support DatabricksSession.builder.{name}.")
        return lambda *_arguments, **_options: self

    def getOrCreate(self) -> Any:
        return spark.session()

    create = getOrCreate


class DatabricksSession:
    builder = _Builder()
