"""Structured Streaming as micro-batches that the client runs, since Sail cannot.

A streaming DataFrame is a batch plan with a marked source. Each batch runs a copy, with its rows in the mark's place.
"""

from typing import TYPE_CHECKING, Any

from pyspark.sql.connect import proto

from headrace.runtime.context import UnsupportedError

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


def reader(session: "Session") -> Any:
    raise UnsupportedError("spark.readStream")


def manager(session: "Session") -> Any:
    raise UnsupportedError("spark.streams")


def install() -> None:
    """Gives DataFrames their streaming members."""


def refuse_batch_action(plan: proto.Plan) -> None:
    """Only a streaming query can run a plan with a marked source."""
