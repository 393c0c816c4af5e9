"""Structured Streaming as micro-batches that the client runs, since Sail cannot.

A streaming DataFrame is a batch plan with a marked source. Each batch runs a copy, with its rows in the mark's place.
"""

from typing import TYPE_CHECKING, Any

from pyspark.errors import AnalysisException
from pyspark.sql.connect import dataframe, proto

from headrace.runtime.spark.streaming import sources
from headrace.runtime.spark.streaming.active import StreamingQueryManager, streams
from headrace.runtime.spark.streaming.read_stream import Reader
from headrace.runtime.spark.streaming.write_stream import Writer

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


def install() -> None:
    """Gives DataFrames their streaming members."""
    frames: Any = dataframe.DataFrame
    frames.isStreaming = property(lambda rows: bool(sources.marks_in(rows.sparkSession.relation_of(rows))))
    frames.writeStream = property(Writer)


def refuse_batch_action(plan: proto.Plan) -> None:
    """Only a streaming query can run a plan with a marked source. A run for no rows finds its types."""
    asks_for_no_rows = plan.root.HasField("limit") and not plan.root.limit.limit
    if not asks_for_no_rows and sources.marks_in(plan):
        raise AnalysisException("Queries with streaming sources must be executed with writeStream.start().")


def reader(session: "Session") -> Reader:
    return Reader(session)


def manager(_session: "Session") -> StreamingQueryManager:
    return streams
