"""The table function `read_files`, as a batch read."""

from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import file_reads, files, formats
from headrace.runtime.spark.locations import is_hidden
from headrace.runtime.spark.syntax import Cursor

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

# Where Databricks' defaults for this function differ from those of `spark.read`.
_DEFAULTS = {"recursivefilelookup": "true"}
_CSV_DEFAULTS = {"header": "true", "inferschema": "true"}
_RENAMED = {"infercolumntypes": "inferschema", "filenamepattern": "pathglobfilter"}


def read_files(session: "Session", call: Cursor) -> DataFrame:
    arguments = call.items()
    if not arguments:
        raise AnalysisException("read_files needs a path.")
    path = _value(session, arguments[0])
    options = {}
    for argument in arguments[1:]:
        name = argument.word().lower()
        argument.expect("=>")
        options[_RENAMED.get(name, name)] = _value(session, argument)
    if refused := options.keys() & {"schemahints", "rescueddatacolumn", "partitioncolumns"}:
        raise UnsupportedError(f"the option {min(refused)} of read_files")
    source = (options.pop("format", None) or _format_of(session, path)).lower()
    schema = options.pop("schema", None)
    defaults = _DEFAULTS | (_CSV_DEFAULTS if source == "csv" else {})
    options = defaults | options
    if source == "csv" and options["header"].lower() == "true":
        # Databricks matches the columns of each file by name.
        urls = files.sources(session, [path], options, has_schema=bool(schema))
        formats.require_same_headers(formats.Source(session, source, urls, options))
    parsed = session._parse_ddl(schema) if schema else None
    return file_reads.read(session, source, [path], options, parsed, by_name=True)  # type: ignore[arg-type]


def _value(session: "Session", argument: Cursor) -> str:
    return str(session.sail_query(f"SELECT CAST(({argument.until()}) AS STRING)").collect()[0][0])


def _format_of(session: "Session", path: str) -> str:
    found = (file for match in session.locations.matches(path) for file in (match, *match.rglob("*")))
    suffixes = {file.suffix[1:].lower() for file in found if file.is_file() and not is_hidden(file)}
    if len(suffixes) != 1 or not suffixes <= set(files.FORMATS):
        raise AnalysisException(f"The names of the files in {path} do not tell their format. Add format => '…'.")
    return suffixes.pop()
