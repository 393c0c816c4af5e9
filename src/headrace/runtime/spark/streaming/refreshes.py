"""Brings a materialized view or a streaming table up to date, in one commit."""

import uuid
from dataclasses import replace

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from headrace.model.json import Json
from headrace.runtime.spark import columns, queries, writes
from headrace.runtime.spark.delta import REFRESHES, DeltaFolder
from headrace.runtime.spark.streaming import backlog, ledger, state, stream_queries
from headrace.runtime.spark.streaming.auto_loader import UnknownFieldException
from headrace.runtime.spark.streaming.batches import Stream
from headrace.runtime.spark.writes import Write


def materialized_view(folder: DeltaFolder, query: str, shape: Write) -> None:
    """`shape` has the table's partitions and properties, and its columns if they are declared."""
    # Of two refreshes, the one that commits last has then also read last.
    with ledger.opened(folder, REFRESHES):
        rows = _named(queries.query(folder.session, query), shape)
        _create_if_missing(folder, rows, shape)
        writes.to_folder(folder, replace(shape, rows=rows, mode="replace", operation="REFRESH"))


def streaming_table(folder: DeltaFolder, query: str, shape: Write, *, full: bool) -> None:
    with ledger.opened(folder, REFRESHES) as loads:
        history = [] if full else loads.history()
        # The columns that were found in files are kept with the rows that have them.
        schemas = history[-1]["schemas"] if history else f"schemas-{uuid.uuid4().hex}"
        while True:
            try:
                return _load(loads, query, shape, history, schemas)
            except UnknownFieldException as error:
                if not error.is_kept:
                    raise
            finally:
                backlog.forget(folder.path)


def _load(loads: ledger.Ledger, query: str, shape: Write, history: list[Json], schemas: str) -> None:
    folder, session = loads.folder, loads.folder.session
    relation = session.relation_of(stream_queries.frame(session, query, loads.checkpoint.folder / schemas))
    stream = Stream(session, relation, "complete" if state.aggregates(relation) else "append")
    if history and history[-1]["is_complete"] != stream.is_complete:
        raise AnalysisException(f"The query of {folder.label} has gained or lost its aggregate. Use CREATE OR REPLACE.")
    batches = stream.waiting(history, limited=False)
    backlog.report(folder.path, [part for each in batches for part in each.parts])
    if batches or not history:
        record = batches[0].record if batches else stream.nothing()
        rows = stream.result(stream.inputs([*history, record] if stream.is_complete else [record]))
        rows = _named(rows, shape)
        _create_if_missing(folder, rows, shape)
        is_whole = stream.is_complete or not history
        write = replace(
            shape, rows=rows, mode="replace" if is_whole else "append", merge_schema=True, cast=bool(shape.schema)
        )
        record |= {"schemas": schemas, "is_complete": stream.is_complete}
        loads.add(record, replace(write, operation="STREAMING UPDATE"), is_first=not history)
        if history:
            # This raises if a source stopped short of a change that it cannot take.
            stream.waiting([*history, record], limited=False)


def _named(rows: DataFrame, shape: Write) -> DataFrame:
    """Declared columns are matched by name if the query has just those names, and otherwise by position."""
    if not shape.schema or sorted(map(str.lower, rows.columns)) == sorted(map(str.lower, shape.schema.names)):
        return rows
    return columns.by_position(rows, shape.schema.names, shape.schema)


def _create_if_missing(folder: DeltaFolder, rows: DataFrame, shape: Write) -> None:
    if not folder.exists:
        empty = replace(shape, mode="error", schema=shape.schema or columns.storable(rows.schema))
        writes.first_commit(folder, empty, "CREATE TABLE")
