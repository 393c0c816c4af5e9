"""`delta`, and those of its modules that hold a part of the same names."""

import importlib
from typing import TypeVar

from headrace.runtime.spark.delta_api.builders import DeltaOptimizeBuilder, DeltaTableBuilder, IdentityGenerator
from headrace.runtime.spark.delta_api.merges import DeltaMergeBuilder
from headrace.runtime.spark.delta_api.tables import DeltaTable

__all__ = [
    "DeltaMergeBuilder",
    "DeltaOptimizeBuilder",
    "DeltaTable",
    "DeltaTableBuilder",
    "IdentityGenerator",
    "configure_spark_with_delta_pip",
]
_Builder = TypeVar("_Builder")


def configure_spark_with_delta_pip(spark_session_builder: _Builder, extra_packages: object = None) -> _Builder:
    return spark_session_builder


if __name__ == "delta":
    importlib.import_module("delta.tables")
    importlib.import_module("delta.exceptions")
elif __name__ == "delta.tables":
    # The real module has no list of names, and notebooks lean on what its star brings along.
    from pyspark.sql import Column, DataFrame, SparkSession, functions
    from pyspark.sql.types import DataType, StructField, StructType

    __all__ += ["Column", "DataFrame", "DataType", "SparkSession", "StructField", "StructType", "functions"]
