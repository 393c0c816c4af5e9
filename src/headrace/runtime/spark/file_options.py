"""The options for files. One that Spark or Databricks knows is honoured or refused. Others mean nothing there too."""

from collections.abc import Mapping

from pyspark.errors import AnalysisException

from headrace.runtime.context import UnsupportedError

_OFF, _ON = ("false",), ("true",)
_UTF_8 = ("utf-8", "utf8")
_MODES = ("permissive", "dropmalformed", "failfast")

# Each with the values that mean what happens anyway.
_Refusals = dict[str, tuple[str, ...]]
_TEXTS: _Refusals = {"locale": ("en-us", "en"), "charToEscapeQuoteEscaping": ()}
_READ: _Refusals = {
    **_TEXTS,
    **dict.fromkeys(("badRecordsPath", "singleVariantColumn", "avroSchema", "partitionColumns"), ()),
    **dict.fromkeys(("ignoreCorruptFiles", "ignoreMissingFiles", "inferTimestamp"), _OFF),
    **dict.fromkeys(("allowUnquotedFieldNames", "allowNumericLeadingZeros", "allowUnquotedControlChars"), _OFF),
    **dict.fromkeys(("allowBackslashEscapingAnyCharacter", "failOnUnknownFields", "failOnWidenedFields"), _OFF),
    **dict.fromkeys(("allowNonNumericNumbers", "readerCaseSensitive"), _ON),
    **dict.fromkeys(("datetimeRebaseMode", "int96RebaseMode"), ("corrected",)),
    "enableDateTimeParsingFallback": (),
    "unescapedQuoteHandling": ("stop_at_delimiter",),
}
_WRITE: _Refusals = {**_TEXTS, "timeZone": ("utc",)}
_WRITE_BY_SAIL: _Refusals = {
    **dict.fromkeys(("encoding", "charset"), _UTF_8),
    **dict.fromkeys(("timestampFormat", "timestampNTZFormat"), ()),
    "dateFormat": ("yyyy-MM-dd",),
    "lineSep": ("\n",),
    "ignoreNullFields": _ON,
    "pretty": _OFF,
}
_READ_BY_SAIL: _Refusals = {
    **dict.fromkeys(("encoding", "charset"), _UTF_8),
    **dict.fromkeys(("timestampNTZFormat", "lineSep", "comment", "emptyValue"), ()),
    "dateFormat": ("yyyy-MM-dd",),
    "timestampFormat": tuple(
        f"yyyy-MM-dd{gap}HH:mm:ss{end}" for gap in (" ", "'T'") for end in ("", ".SSS", ".SSSSSS")
    ),
    **dict.fromkeys(("nanValue", "positiveInf", "negativeInf"), ()),
    **dict.fromkeys(("ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace", "prefersDecimal", "wholetext"), _OFF),
    "timeZone": ("utc",),
    "skipRows": ("0",),
}


def check_read(options: Mapping[str, str]) -> None:
    """Here and below, `options` has its keys in lower case."""
    if other := _first_other(options, _READ):
        raise UnsupportedError(f"the option {other} for reading files")
    if options.get("mode", _MODES[0]).lower() not in _MODES:
        raise AnalysisException(
            f"The option mode is PERMISSIVE, DROPMALFORMED or FAILFAST, and not {options['mode']!r}."
        )


def check_write(options: Mapping[str, str], kind: str) -> None:
    if other := _first_other(options, _WRITE | ({"escapeQuotes": _ON} if kind == "csv" else _WRITE_BY_SAIL)):
        raise UnsupportedError(f"the option {other} for writing {kind} files")


def suit_sail(options: Mapping[str, str]) -> bool:
    return not _first_other(options, _READ_BY_SAIL)


def _first_other(options: Mapping[str, str], expected: _Refusals) -> str | None:
    for name, harmless in expected.items():
        value = options.get(name.lower())
        if value is not None and value not in harmless and value.lower() not in harmless:
            return f"{name}={value!r}"
    return None
