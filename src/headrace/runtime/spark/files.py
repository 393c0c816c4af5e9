"""Reads and writes of files that are not Delta tables."""

import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.connect import proto
from pyspark.sql.types import StringType

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import columns, file_options, partitions
from headrace.runtime.spark.locations import is_hidden
from headrace.runtime.spark.writes import Write

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

FORMATS = ("csv", "json", "parquet", "text", "avro", "orc", "binaryfile")


def sources(session: "Session", paths: Sequence[str], options: Mapping[str, str], *, has_schema: bool) -> list[str]:
    """The URLs that make Sail read the files that Spark would. `options` has its keys in lower case."""
    file_options.check(options, writing=False)
    recursive = options.get("recursivefilelookup", "").lower() == "true"
    found: list[Path] = []
    for given in paths:
        for match in session.locations.matches(given):
            _refuse_delta(match, given)
            found += [match] if recursive or match.is_file() else _without_other_folders(match, given)
    if not has_schema and not any(path.is_file() or any(_visible(path)) for path in found):
        raise AnalysisException(f"[UNABLE_TO_INFER_SCHEMA] No files are in {', '.join(paths)}. Give a schema.")
    return [path.as_uri() + ("/" if path.is_dir() else "") for path in found]


def with_null_partitions(rows: DataFrame, urls: Sequence[str]) -> DataFrame:
    """Sail reads the folder for NULL as that text."""
    folders = (path for path in map(path_of, urls) if any(path.glob("*=*/")))
    names = {each.name.partition("=")[0] for folder in folders for each in folder.rglob(f"*={partitions.NULL}")}
    for name in names & set(rows.columns):
        rows = rows.withColumn(name, F.nullif(columns.column(name), F.lit(partitions.NULL)))
    return rows


def below(path: Path) -> Iterator[Path]:
    """The files that a read of the path takes."""
    if path.is_file():
        yield path
    else:
        for entry in sorted(_visible(path)):
            yield from below(entry)


def path_of(url: str) -> Path:
    return Path(unquote(url.removeprefix("file://")))


def _visible(folder: Path) -> Iterator[Path]:
    return (entry for entry in folder.iterdir() if not is_hidden(entry))


def _without_other_folders(folder: Path, given: str) -> list[Path]:
    """Spark looks into the folders of partitions only. Sail would look into all, such as an archive of old files."""
    entries = sorted(_visible(folder))
    if all(entry.is_file() or "=" in entry.name for entry in entries):
        return [folder]
    if files := [entry for entry in entries if entry.is_file()]:
        return files
    raise AnalysisException(f"{given} holds only folders. To read their files, set the option recursiveFileLookup.")


def _refuse_delta(path: Path, given: str) -> None:
    if (path / "_delta_log").is_dir():
        raise AnalysisException(f'[DELTA_INVALID_FORMAT] {given} is a Delta table. Use format("delta").')


def write(session: "Session", operation: proto.WriteOperation, source: str, given: str | None, how: Write) -> None:
    operation.source = source
    command = proto.Command()
    command.write_operation.CopyFrom(operation)
    if source not in FORMATS:
        if given:
            raise UnsupportedError(f"writing files in the format {source}")
        session.sail_command(command)
        return
    if how.replace_where is not None or (how.dynamic and how.partition_columns and how.mode == "overwrite"):
        raise UnsupportedError(f"replaceWhere or a dynamic partition overwrite for {source} files, only for Delta")
    file_options.check(operation.options, writing=True)
    folder = session.locations.writable(given or "")
    _refuse_delta(folder, given or "")
    if folder.exists() and how.mode == "ignore":
        return
    if folder.exists() and (how.mode == "error" or not folder.is_dir()):
        raise AnalysisException(f"[PATH_ALREADY_EXISTS] Path {given} already exists.")
    # The old files stay until the new ones are whole: the write may fail, or be reading them.
    is_new = not folder.exists()
    staging = folder / f"_staging-{uuid.uuid4().hex}"
    staging.mkdir(parents=True)
    for key in [key for key in operation.options if key.lower() == "path"]:
        del command.write_operation.options[key]
    if rows := how.rows:
        if source == "csv":
            rows = _with_escapes(rows, operation.options, how.partition_columns)
        command.write_operation.input.CopyFrom(session.relation_of(_with_named_nulls(rows, how.partition_columns)))
    command.write_operation.path = f"{staging.as_uri()}/"
    command.write_operation.mode = proto.WriteOperation.SAVE_MODE_APPEND
    try:
        session.sail_command(command)
        _publish(staging, folder, overwrite=how.mode == "overwrite")
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
        raise


def _with_escapes(rows: DataFrame, given: Mapping[str, str], partition_columns: Sequence[str]) -> DataFrame:
    """Doubles each backslash of a value that will be in quotes, as Spark does and as a read expects."""
    options = {key.lower(): value for key, value in given.items()}
    if options.get("escape", "\\") != "\\":
        return rows
    special = options.get("sep", options.get("delimiter", ",")).replace("\\t", "\t") + options.get("quote", '"')
    pattern = "[" + "".join(f"\\x{{{ord(each):x}}}" for each in special + "\r\n") + "]"
    keys = columns.spelled_as_in(rows.schema, partition_columns)
    names = [each.name for each in rows.schema if isinstance(each.dataType, StringType) and each.name not in keys]
    doubled = {
        name: F.when(value.rlike(pattern), F.replace(value, F.lit("\\"), F.lit("\\\\"))).otherwise(value)
        for name, value in zip(names, map(columns.column, names), strict=True)
    }
    return rows.withColumns(doubled) if doubled else rows


def _with_named_nulls(rows: DataFrame, partition_columns: Sequence[str]) -> DataFrame:
    """Sail would put a row whose partition is NULL under an empty string or a zero."""
    for name in columns.spelled_as_in(rows.schema, partition_columns):
        text = F.nullif(columns.column(name).cast("string"), F.lit(""))
        rows = rows.withColumn(name, F.coalesce(text, F.lit(partitions.NULL)))
    return rows


def _publish(staging: Path, folder: Path, *, overwrite: bool) -> None:
    for old in list(folder.iterdir()) if overwrite else ():
        if old.is_file() or old.is_symlink():
            old.unlink()
        elif old != staging:
            shutil.rmtree(old)
    for file in [file for file in staging.rglob("*") if file.is_file()]:
        target = folder / file.relative_to(staging)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.rename(target)
    shutil.rmtree(staging)
