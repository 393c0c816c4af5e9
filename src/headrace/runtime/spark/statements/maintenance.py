"""DESCRIBE HISTORY, OPTIMIZE and VACUUM."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from deltalake.exceptions import DeltaError
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame

from headrace.model.json import Json, compact
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.statements.handler import Handler
from headrace.runtime.spark.syntax import Cursor

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

_HISTORY = (
    "version bigint, timestamp timestamp, operation string, "
    "operationParameters map<string, string>, operationMetrics map<string, string>"
)
_RETENTION_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"


def history(session: "Session", cursor: Cursor) -> DataFrame:
    folder = DeltaFolder.named(session, cursor.name())
    rows = [
        (
            commit["version"],
            datetime.fromtimestamp(commit["timestamp"] / 1000, UTC),
            commit.get("operation"),
            _as_text(commit.get("operationParameters")),
            _as_text(commit.get("operationMetrics")),
        )
        for commit in folder.log().history(_whole_number(cursor) if cursor.take("LIMIT") else None)
    ]
    return session.createDataFrame(rows, _HISTORY)


def optimize(session: "Session", cursor: Cursor) -> DataFrame:
    """Compacts the whole table. The clauses only choose files and their order, and have no effect."""
    folder = DeltaFolder.named(session, cursor.name())
    if cursor.take("FULL", "WHERE", "ZORDER BY"):
        cursor.until()
    cursor.end("OPTIMIZE")
    with folder.locked():
        metrics = folder.log().optimize.compact()
    row = str(folder.path), (metrics["numFilesAdded"], metrics["numFilesRemoved"])
    return session.createDataFrame([row], "path string, metrics struct<numFilesAdded: bigint, numFilesRemoved: bigint>")


def vacuum(session: "Session", cursor: Cursor) -> DataFrame:
    folder = DeltaFolder.named(session, cursor.name())
    hours = None
    if cursor.take("RETAIN"):
        hours = _whole_number(cursor)
        cursor.expect("HOURS")
    dry_run = bool(cursor.take("DRY RUN"))
    cursor.end("VACUUM")
    checked = session.setting(_RETENTION_CHECK, "true") == "true"
    with folder.locked():
        try:
            files = folder.log().vacuum(hours, dry_run=dry_run, enforce_retention_duration=checked)
        except DeltaError as error:
            hint = f" To allow it, set {_RETENTION_CHECK} to false." if "retention" in str(error) else ""
            raise AnalysisException(f"Cannot vacuum {folder.label}: {error}.{hint}") from None
    paths = [path for file in files if (path := folder.path / file).exists()] if dry_run else [folder.path]
    return session.createDataFrame([(str(path),) for path in paths], "path string")


def _whole_number(cursor: Cursor) -> int:
    if not (word := cursor.word()).isdecimal():
        raise ParseException(f"[PARSE_SYNTAX_ERROR] Syntax error at or near '{word}': expected a whole number.")
    return int(word)


def _as_text(values: Json | None) -> dict[str, str]:
    return {key: value if isinstance(value, str) else compact(value) for key, value in (values or {}).items()}


HANDLERS: dict[str, Handler] = {
    "DESCRIBE HISTORY": history,
    "DESC HISTORY": history,
    "OPTIMIZE": optimize,
    "VACUUM": vacuum,
}
