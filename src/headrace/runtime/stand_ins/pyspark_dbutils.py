"""`pyspark.dbutils`."""

import sys
from typing import Any


class DBUtils:
    def __new__(cls, spark: object = None) -> Any:
        return sys.modules["dbruntime"].UserNamespaceInitializer.getOrCreate().get_namespace_globals()["dbutils"]
