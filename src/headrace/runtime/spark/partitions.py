"""The columns that folders such as `day=7` stand for."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql.types import (
    DataType,
    DateType,
    DecimalType,
    DoubleType,
    IntegerType,
    LongType,
    StringType,
    TimestampType,
)

NULL = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"[-+]?[0-9]+")
_FRACTION = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_CLOCK = re.compile(r"( ([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9])?)?")


def values_of(file: Path, roots: Iterable[Path]) -> dict[str, str | None]:
    root = next((root for root in roots if root in file.parents), file.parent)
    pairs = (part.split("=", 1) for part in file.parent.relative_to(root).parts if "=" in part)
    return {unquote(name): None if value == NULL else unquote(value) for name, value in pairs}


def types_of(found: Sequence[dict[str, str | None]]) -> dict[str, DataType]:
    if len(layouts := {tuple(each) for each in found}) > 1:
        listed = " and ".join(sorted(f"({', '.join(each)})" for each in layouts))
        raise AnalysisException(f"[CONFLICTING_PARTITION_COLUMN_NAMES] The files are partitioned by {listed}.")
    return {name: _type({value for each in found if (value := each[name])}) for names in layouts for name in names}


def _type(values: set[str]) -> DataType:
    if not values:
        return StringType()
    if all(map(_WHOLE.fullmatch, values)):
        bits = max(int(value).bit_length() for value in values)
        return IntegerType() if bits < 32 else LongType() if bits < 64 else DecimalType(38, 0)
    if all(map(_FRACTION.fullmatch, values)):
        return DoubleType()
    if all(map(_is_day, values)):
        return DateType()
    return (
        TimestampType() if all(_is_day(each[:10]) and _CLOCK.fullmatch(each[10:]) for each in values) else StringType()
    )


def _is_day(value: str) -> bool:
    try:
        return bool(_DAY.fullmatch(value) and date.fromisoformat(value))
    except ValueError:
        return False
