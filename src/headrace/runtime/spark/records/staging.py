"""Applies the mode to parsed records, and hands them to Sail as a Parquet file that lasts as long as the task."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql import types as T  # noqa: N812
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.pandas.types import to_arrow_schema

from headrace.runtime.spark import columns, files
from headrace.runtime.spark.file_metadata import HIDDEN
from headrace.runtime.spark.file_selection import METADATA, Selection
from headrace.runtime.spark.records.json_values import written
from headrace.runtime.spark.records.text import Record

_BATCH_ROWS = 50_000
_BATCH_FILE_BYTES = 64 * 2**20
_SHOWN_CHARACTERS = 200


class Parser(Protocol):
    def schema(self, files: Iterable[Path], /) -> T.StructType: ...
    def records(self, file: Path, schema: T.StructType) -> Iterator[Record]: ...


def read(chosen: Selection, parser: Parser, schema: T.StructType, options: Mapping[str, str]) -> DataFrame:
    """The schema's columns, the partition columns, and the hidden column of metadata."""
    as_text = (T.VariantType, T.VarcharType)
    own = [
        T.StructField(each.name, T.StringType() if isinstance(each.dataType, as_text) else each.dataType)
        for each in schema
    ]
    stored = columns.storable(T.StructType([*own, *chosen.keys_as_text, T.StructField(HIDDEN, METADATA)]))
    layout = to_arrow_schema(stored, timezone="UTC")
    target = chosen.session.locations.scratch / f"{uuid.uuid4().hex}.parquet"
    facts = [(*partition, chosen.metadata(file)) for file, partition in chosen.files.items()]
    of_files = [
        pa.array([each[index] for each in facts], field.type) for index, field in enumerate(list(layout)[len(own) :])
    ]
    with pq.ParquetWriter(target, layout) as writer:
        for batch in _batches(chosen, parser, schema, options):
            *values, numbers = zip(*batch, strict=True)
            arrays = [pa.array(each, field.type) for each, field in zip(values, layout, strict=False)]
            arrays += [each.take(pa.array(numbers)) for each in of_files]
            writer.write_batch(pa.record_batch(arrays, schema=layout))
    reader = DataFrameReader(chosen.session).option(files.ORIGINS, " ".join(chosen.urls))
    rows = reader.load(target.as_uri(), "parquet", stored)
    variants = {
        each.name: F.parse_json(columns.column(each.name)) for each in schema if each.dataType == T.VariantType()
    }
    return chosen.with_typed_keys(rows.withColumns(variants) if variants else rows)


def _batches(
    chosen: Selection, parser: Parser, schema: T.StructType, options: Mapping[str, str]
) -> Iterator[list[list[Any]]]:
    """Each row ends with the number of its file."""
    batch, size = [], 0
    for number, file in enumerate(chosen.files):
        for values in _rows(file, chosen.session.locations.shown(file), parser, schema, options):
            batch.append([*values, number])
            if len(batch) == _BATCH_ROWS:
                yield batch
                batch = []
        if (size := size + file.stat().st_size) > _BATCH_FILE_BYTES and batch:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _rows(
    file: Path, url: str, parser: Parser, schema: T.StructType, options: Mapping[str, str]
) -> Iterator[list[Any]]:
    mode = options.get("mode", "permissive").lower()
    corrupt, rescue = options.get("columnnameofcorruptrecord"), options.get("rescueddatacolumn")
    added = [(index, name) for index, name in enumerate(schema.names) if name in (corrupt, rescue)]
    for record in parser.records(file, without_added(schema, options)):
        is_malformed = record.is_corrupt or (record.has_misfit and not rescue)
        if is_malformed and mode == "failfast":
            raise AnalysisException(
                f"[MALFORMED_RECORD_IN_PARSING] The mode is FAILFAST, and {url} has a malformed record: "
                + record.text[:_SHOWN_CHARACTERS]
            )
        if is_malformed and mode == "dropmalformed":
            continue
        for index, name in added:
            if name == rescue:
                record.values.insert(index, written(record.rescued | {"_file_path": url}) if record.rescued else None)
            else:
                record.values.insert(index, record.text if is_malformed else None)
        yield record.values


def without_added(schema: T.StructType, options: Mapping[str, str]) -> T.StructType:
    """The columns whose values are in the files."""
    added = (options.get("columnnameofcorruptrecord"), options.get("rescueddatacolumn"))
    if wrong := [each.name for each in schema if each.name in added and each.dataType != T.StringType()]:
        raise AnalysisException(f"[INVALID_CORRUPT_RECORD_TYPE] The column {wrong[0]} must be a string.")
    return T.StructType([each for each in schema if each.name not in added])
