"""A read of files. Sail scans what it reads as Spark does, and `records` parses the rest."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import StringType, StructField, StructType

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import clean_files, columns, file_metadata, file_options, file_selection, formats
from headrace.runtime.spark.clean_files import Scan
from headrace.runtime.spark.file_selection import METADATA, Selection
from headrace.runtime.spark.records import staging
from headrace.runtime.spark.records.csv_records import Csv
from headrace.runtime.spark.records.json_records import Json
from headrace.runtime.spark.records.plain import Binary, Text

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

# Below this, parsing takes no longer than showing that Sail may scan.
LARGE_BYTES = 2**18
# Each file costs a scan time too.
_FILES_PER_THRESHOLD = 32
_CORRUPT, _RESCUED = "columnnameofcorruptrecord", "rescueddatacolumn"


def read(
    session: "Session",
    kind: str,
    paths: Sequence[str],
    options: Mapping[str, str],
    schema: StructType | None,
    *,
    by_name: bool = False,
) -> DataFrame:
    """`options` has its keys in lower case.

    With `by_name`, as for `read_files`, each CSV file's header says which columns it has, and folders are partitions
    even in a recursive lookup.
    """
    options = _settled(session, kind, options)
    chosen = file_selection.select(session, paths, options, schema, always_partitioned=by_name)
    if schema is None and not chosen.files and kind not in ("text", "binaryfile"):
        raise AnalysisException("[UNABLE_TO_INFER_SCHEMA] The options leave no file to read. Give a schema.")
    given = _without_keys(schema, chosen) if schema else None
    parser = _parser(session, kind, options, by_name=by_name)
    scan = _scan(chosen, kind, parser, staging.without_added(given, options) if given else None, options)
    if scan is None:
        parser = parser or Text(options)
        found = given or parser.schema(chosen.files)
        # A CSV file's own column takes up its place, even if a partition replaces it.
        own = StructType(
            [
                StructField(f"{each.name} in the file", each.dataType)
                if columns.field_named(chosen.keys, each.name)
                else each
                for each in found
            ]
        )
        parsed = staging.read(chosen, parser, _with_rescued(own, options), options)
        shown = [*_without_keys(found, chosen).names, *chosen.keys.names]
    else:
        parsed = scan(chosen)
        shown = [*given.names, *chosen.keys.names] if given else parsed.columns
    if (rescued := options.get(_RESCUED)) and rescued not in shown:
        shown = [*shown, rescued]
    absent = {options.get(_CORRUPT), rescued} - set(parsed.columns) if scan else set()
    values = [F.lit(None).cast("string").alias(name) if name in absent else columns.column(name) for name in shown]

    def with_metadata() -> DataFrame:
        if scan is None:
            return parsed.select(*values, file_metadata.HIDDEN)
        return file_selection.union(
            [scan(chosen.only([file])).select(*values, _metadata(chosen.metadata(file))) for file in chosen.files]
        )

    if "_metadata" in shown:
        return parsed.select(*values)
    return file_metadata.offered(parsed.select(*values), lambda: session.relation_of(with_metadata()))


def _settled(session: "Session", kind: str, options: Mapping[str, str]) -> Mapping[str, str]:
    file_options.check_read(options)
    if kind not in ("csv", "json"):
        return {key: value for key, value in options.items() if key != _CORRUPT}
    has_formats = options.keys() & {"dateformat", "timestampformat"}
    if has_formats and session.setting("spark.sql.legacy.timeParserPolicy", "") == "legacy":
        raise UnsupportedError("dateFormat and timestampFormat with spark.sql.legacy.timeParserPolicy=LEGACY")
    return {_CORRUPT: str(session.conf.get("spark.sql.columnNameOfCorruptRecord", "_corrupt_record")), **options}


def _parser(session: "Session", kind: str, options: Mapping[str, str], *, by_name: bool) -> staging.Parser | None:
    match kind:
        case "csv":
            return Csv(options, by_name=by_name)
        case "json":
            return Json(options)
        case "text":
            return Text(options)
        case "binaryfile":
            return Binary(session.locations)
    return None


def _scan(
    chosen: Selection, kind: str, parser: staging.Parser | None, schema: StructType | None, options: Mapping[str, str]
) -> Scan | None:
    if not chosen.files:
        return None
    if parser is None:
        if schema and _RESCUED in options:
            formats.require_nothing_to_rescue(chosen, kind, schema)
        stored = schema or _without_keys(formats.stored_schema(chosen, kind, options), chosen)
        return lambda some: some.load(kind, stored, {})
    is_mixed = len({file.suffix if file.suffix in (".gz", ".bz2", ".zst", ".lz4") else "" for file in chosen.files}) > 1
    threshold = LARGE_BYTES * max(1, len(chosen.files) // _FILES_PER_THRESHOLD)
    if is_mixed or sum(file.stat().st_size for file in chosen.files) < threshold:
        return None
    if isinstance(parser, Csv):
        return clean_files.csv(chosen, parser, schema)
    if isinstance(parser, Text):
        return clean_files.text(chosen, schema or parser.schema(()), options)
    return clean_files.json(chosen, parser, schema, options) if isinstance(parser, Json) else None


def _without_keys(schema: StructType, chosen: Selection) -> StructType:
    return StructType([each for each in schema if not columns.field_named(chosen.keys, each.name)])


def _with_rescued(schema: StructType, options: Mapping[str, str]) -> StructType:
    name = options.get(_RESCUED)
    return StructType([*schema, StructField(name, StringType())]) if name and name not in schema.names else schema


def _metadata(facts: Sequence[object]) -> Column:
    fields = (F.lit(value).cast(field.dataType).alias(field.name) for value, field in zip(facts, METADATA, strict=True))
    return F.struct(*fields).alias(file_metadata.HIDDEN)
