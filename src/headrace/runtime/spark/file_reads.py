"""A read of files: which ones, their partition columns, and what `_metadata` says of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import StructField, StructType

from headrace.runtime.spark import columns, file_metadata, files, partitions
from headrace.runtime.spark.formats import Source

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


def read(
    session: "Session",
    kind: str,
    paths: Sequence[str],
    options: Mapping[str, str],
    schema: StructType | None,
    *,
    by_name: bool = False,
) -> DataFrame:
    """`options` has its keys in lower case. `by_name` is for `read_files` and its kin."""
    urls = files.sources(session, paths, options, has_schema=schema is not None)
    ours = ("basepath", "modifiedafter", "modifiedbefore")
    source = Source(session, kind, urls, {key: value for key, value in options.items() if key not in ours})
    chosen = [file for file in source.files if _is_in_time(file, options)]
    roots = _roots(source, options.get("basepath"), by_name)
    values = {file: partitions.values_of(file, roots) for file in chosen}
    types = partitions.types_of(list(values.values()))
    infers = not types or session.setting("spark.sql.sources.partitionColumnTypeInference.enabled", "true") == "true"
    keys = StructType()
    for name, inferred in types.items():
        given = columns.field_named(schema, name) if schema else None
        keys.add(given.name if given else name, given.dataType if given else inferred if infers else "string")

    def part(group: Sequence[Path], fields: StructType | None) -> DataFrame:
        own = StructType([each for each in fields if not columns.field_named(keys, each.name)]) if fields else None
        rows = replace(source, urls=[file.as_uri() for file in group]).read(own)
        pairs = zip(keys, values[group[0]].values(), strict=True)
        constants = {key.name: F.lit(value).cast(key.dataType) for key, value in pairs}
        return rows.drop(*constants).withColumns(constants) if constants else rows

    if not chosen and source.files:
        if schema is None:
            raise AnalysisException("[UNABLE_TO_INFER_SCHEMA] No file was modified in that time. Give a schema.")
        rows = session.createDataFrame([], schema)
    elif chosen and options.keys() & {*ours, "recursivefilelookup"}:
        groups: dict[tuple[str | None, ...], list[Path]] = {}
        for file in chosen:
            groups.setdefault(tuple(values[file].values()), []).append(file)
        fields = schema or (part(chosen, None).schema if len(groups) > 1 else None)
        rows = _union([part(group, fields) for group in groups.values()])
    else:
        rows = source.read(schema)
        if keys:
            rows = rows.withColumns({key.name: columns.column(key.name).cast(key.dataType) for key in keys})

    def with_metadata() -> DataFrame:
        if not chosen:
            return rows.withColumn(file_metadata.HIDDEN, _metadata("", 0, 0))
        fields = StructType([StructField(each.name, each.dataType) for each in rows.schema])
        parts = []
        for file in chosen:
            status = file.stat()
            facts = _metadata(session.locations.shown(file), status.st_size, status.st_mtime_ns // 10**6)
            parts.append(part([file], fields).select(*map(columns.column, fields.names), facts))
        return _union(parts)

    if "_metadata" in rows.columns:
        return rows
    return file_metadata.offered(rows, lambda: session.relation_of(with_metadata()))


def _roots(source: Source, base_path: str | None, by_name: bool) -> list[Path]:
    """The folders below which partitions begin."""
    if base_path is None:
        recursive = source.options.get("recursivefilelookup", "").lower() == "true"
        return [] if recursive and not by_name else [files.path_of(url) for url in source.urls if url.endswith("/")]
    base = source.session.locations.local(base_path)
    if outside := next((file for file in source.files if base not in file.parents), None):
        raise AnalysisException(f"Wrong basePath {base_path} for {source.session.locations.shown(outside)}.")
    return [base]


def _is_in_time(file: Path, options: Mapping[str, str]) -> bool:
    for name, sign in (("modifiedAfter", 1), ("modifiedBefore", -1)):
        if text := options.get(name.lower()):
            try:
                limit = datetime.fromisoformat(text)
            except ValueError:
                raise AnalysisException(f"The option {name}={text!r} is not like 2024-01-31T12:00:00.") from None
            if sign * (file.stat().st_mtime - limit.replace(tzinfo=limit.tzinfo or UTC).timestamp()) <= 0:
                return False
    return True


def _metadata(path: str, size: int, modified_ms: int) -> Column:
    return F.struct(
        F.lit(path).alias("file_path"),
        F.lit(path.rpartition("/")[2]).alias("file_name"),
        F.lit(size).cast("long").alias("file_size"),
        F.lit(0).cast("long").alias("file_block_start"),
        F.lit(size).cast("long").alias("file_block_length"),
        F.timestamp_millis(F.lit(modified_ms)).alias("file_modification_time"),
    ).alias(file_metadata.HIDDEN)


def _union(parts: Sequence[DataFrame]) -> DataFrame:
    """Balanced, since a plan can be only so deep."""
    half = len(parts) // 2
    return _union(parts[:half]).union(_union(parts[half:])) if half else parts[0]
