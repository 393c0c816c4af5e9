"""Functions that Sail computes otherwise than Spark, each in terms of ones that it gets right.

A rewrite builds its result through `Call`, so that one serves both SQL text and the plans of the DataFrame API.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeAlias

from pyspark.sql.connect import proto

from headrace.runtime.context import UnsupportedError
from headrace.runtime.spark import patterns
from headrace.runtime.spark.syntax import Cursor, string

Value: TypeAlias = str | proto.Expression
"""A string is SQL."""

_EXACT = "DECIMAL(36,16)"
_NO_LIMIT = proto.Expression(literal=proto.Expression.Literal(integer=-1))
_JSON_TIMESTAMPS = {
    "from_json": "yyyy-MM-dd[['T'][ ]HH:mm:ss[.SSSSSSSSS][XXX]]",
    "to_json": "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
}
_OFFSET = re.compile(r"(?:GMT|UTC|UT)?([+-])(\d\d?)(?::?([0-5]\d))?")
_INTEGERS = ("tinyint", "byte", "smallint", "short", "int", "integer", "bigint", "long")
_NUMBERS = (*_INTEGERS, "float", "double", "decimal")
_WITH_PATTERN: tuple[str, ...] = ("regexp", "regexp_count", "regexp_extract", "regexp_extract_all", "regexp_instr")
_WITH_PATTERN += ("regexp_like", "regexp_substr", "rlike", "split")


class Builder(Protocol):
    def function(self, name: str, *arguments: Value) -> Value: ...

    def cast(self, value: Value, kind: str) -> Value: ...

    def try_cast(self, value: Value, kind: str) -> Value: ...

    def text_of(self, value: Value) -> str | None:
        """If it is a string literal."""

    def arguments_of(self, value: Value, name: str) -> Sequence[Value] | None:
        """If it is a call of that function."""

    def is_arithmetic(self, value: Value) -> bool:
        """Made of columns, literals, operators and casts, so it is safe and cheap to repeat."""


class Call(Builder, Protocol):
    arguments: Sequence[Value]
    is_over_window: bool

    def aggregate(self, name: str, argument: Value) -> Value:
        """With the call's own DISTINCT, FILTER and OVER."""


def variant_text(build: Builder, variant: Value, kind: str = "string") -> Value:
    """Text that casts to that type as the variant does in Spark."""
    f = build.function
    json = f("to_json", variant)
    if kind.partition("(")[0].strip() in _NUMBERS:
        json = f("regexp_replace", f("regexp_replace", json, "'^true$'", "'1'"), "'^false$'", "'0'")
    if kind in _INTEGERS:
        json = f("regexp_replace", json, "'^(-?[0-9]+)[.][0-9]+$'", "'$1'")
    return f("get_json_object", json, "'$'")


def _variant_get(call: Call, *, is_try: bool) -> Value | None:
    """Sail gives NULL for most values of another type than the one asked for."""
    variant, path, wanted = call.arguments[:3]
    kind = (call.text_of(wanted) or "variant").strip().lower()
    if kind.startswith(("variant", "array", "map", "struct")):
        return None
    text = variant_text(call, call.function("variant_get", variant, path), kind)
    return (call.try_cast if is_try else call.cast)(text, kind)


def _shifted(direction: int, call: Call) -> Value | None:
    """Sail knows only zones that have a name."""
    time, zone = call.arguments[:2]
    if not (match := _OFFSET.fullmatch(call.text_of(zone) or "")):
        return None
    if (minutes := int(match[2]) * 60 + int(match[3] or 0)) > 18 * 60:
        return None
    minutes *= direction if match[1] == "+" else -direction
    return call.function("+", call.cast(time, "TIMESTAMP"), f"INTERVAL '{minutes}' MINUTE")


def _with_pattern(name: str, call: Call) -> Value | None:
    text, pattern, *rest = call.arguments
    given = call.text_of(pattern)
    if name == "split" and given == "" and rest in ([], ["-1"], [_NO_LIMIT]):
        # Sail adds an empty piece at each end.
        return call.function("regexp_extract_all", text, "'(?s)(.|^$)'", "1")
    if given is None or (translated := patterns.for_sail(given)) == given:
        return None
    return call.function(name, text, string(translated), *rest)


def _regexp_replace(call: Call) -> Value | None:
    """Sail reads `$1_x` as the group named `1_x`, and has other escapes than Java."""
    text, pattern, replacement, *rest = call.arguments
    if not (given := call.text_of(replacement)) or not {"$", "\\"} & set(given):
        return _with_pattern("regexp_replace", call)
    if (java := call.text_of(pattern)) is not None:
        pattern = string(patterns.for_sail(java))
    digits = r"\d\d?" if (java or "").count("(") > 9 else r"\d"

    def translated(match: re.Match[str]) -> str:
        # A group that does not exist is empty. It keeps a backslash apart from a digit.
        return f"${{{match[1]}}}" if match[1] else {"$": "$$", "\\": "\\${none}"}.get(match[2], match[2])

    return call.function(
        "regexp_replace", text, pattern, string(re.sub(rf"\$({digits})|\\(.)", translated, given)), *rest
    )


def _concat_ws(call: Call) -> Value:
    """Sail writes a timestamp in ISO form. Of each pair one is NULL, and is skipped: an array must not be cast."""
    f, (separator, *values) = call.function, call.arguments
    parts: list[Value] = []
    for value in values:
        # Each level of nesting would otherwise make the plan four times as large.
        if call.text_of(value) is not None or call.arguments_of(value, "concat_ws") is not None:
            parts.append(value)
            continue
        is_time = f("startswith", f("typeof", value), "'timestamp'")
        parts += [f("if", is_time, call.try_cast(value, "STRING"), "NULL"), f("if", is_time, "NULL", value)]
    return f("concat_ws", separator, *parts)


def _collect_list(call: Call) -> Value | None:
    """Over a window Sail keeps NULL."""
    if not call.is_over_window:
        return None
    return call.function("array_compact", call.aggregate("collect_list", call.arguments[0]))


def _difference(call: Call) -> Value | None:
    """In days Sail counts midnights, and Spark whole days."""
    unit, *times = call.arguments
    if len(times) != 2 or (call.text_of(unit) or str(unit)).upper() != "DAY":
        return None
    return call.function("div", call.function("timestampdiff", "HOUR", *times), "24")


def _bround(call: Call) -> Value:
    """Sail rounds a decimal's half up. Where half goes down to an even digit, the result mirrors that of `round`."""
    f, (value, digits, *_) = call.function, (*call.arguments, "0")
    # A double counts by its shortest digits. Sail's cast from text takes no exponent.
    exact = f("coalesce", call.try_cast(call.try_cast(value, "STRING"), _EXACT), call.try_cast(value, _EXACT))
    unit = call.try_cast(f("power", "10", f("negative", digits)), _EXACT)
    remainder = f("%", f("abs", exact), f("+", unit, unit))
    rounded = f("round", value, digits)
    mirrored = f("round", f("-", value, f("-", rounded, value)), digits)
    return f("if", f("==", f("+", remainder, remainder), unit), mirrored, rounded)


def _percentile(call: Call) -> Value:
    """Sail interpolates, and Spark gives one of the values. This is the exact one."""
    f, (value, wanted, *_) = call.function, call.arguments

    def at(fraction: Value) -> Value:
        rank = f("ceil", f("*", call.try_cast(fraction, "DECIMAL(13,12)"), call.aggregate("count", value)))
        ordered = f("array_sort", call.aggregate("collect_list", value))
        return f("try_element_at", ordered, call.try_cast(f("greatest", rank, "1"), "INT"))

    fractions = call.arguments_of(wanted, "array")
    return at(wanted) if fractions is None else f("array", *map(at, fractions))


def _initcap(call: Call) -> Value:
    """Only a space starts a word."""
    f = call.function
    words = f("split", f("lower", call.try_cast(call.arguments[0], "STRING")), "' '")
    return f("array_join", f("transform", words, "word -> concat(upper(left(word, 1)), substr(word, 2))"), "' '")


def _decode(call: Call) -> Value:
    """Sail has only the form that takes a character set."""
    value, *rest = call.arguments
    result = rest.pop() if len(rest) % 2 else "NULL"
    for wanted, then in reversed(list(zip(rest[::2], rest[1::2], strict=True))):
        result = call.function("if", call.function("<=>", value, wanted), then, result)
    return result


def _json(name: str, required: int, call: Call) -> Value | None:
    """Sail has other default formats of timestamps, and ignores the mode."""
    arguments, options = call.arguments[:required], call.arguments[required:]
    pairs = call.arguments_of(options[0], "map") if options else []
    if pairs is None:
        return None
    words = [(call.text_of(each) or "").lower() for each in pairs]
    given = dict(zip(words[::2], words[1::2], strict=False))
    if name == "from_json" and given.get("mode") == "failfast":
        raise UnsupportedError("from_json with the mode FAILFAST. Leave it out, and check the result for NULL")
    if "timestampformat" in given:
        return None
    default = "'timestampFormat'", string(_JSON_TIMESTAMPS[name])
    return call.function(name, *arguments, call.function("map", *pairs, *default))


def _json_path(call: Call) -> None:
    if "*" in (call.text_of(call.arguments[1]) or ""):
        raise UnsupportedError("* in a path of get_json_object. Use from_json")


def _date_part(call: Call) -> Value | None:
    """Sail counts the days of the week from 0."""
    field, *source = call.arguments
    if not source and isinstance(field, str):
        cursor = Cursor(field)
        return call.function("dayofweek", cursor.until()) if cursor.take("DOW FROM", "DAYOFWEEK FROM") else None
    return call.function("dayofweek", *source) if (call.text_of(field) or "").upper() in ("DOW", "DAYOFWEEK") else None


# Each with the least number of its arguments. A rewrite gives None for a call that is right as it is.
REWRITES: dict[str, tuple[int, Callable[[Call], Value | None]]] = {
    **{name: (2, partial(_with_pattern, name)) for name in _WITH_PATTERN},
    **dict.fromkeys(("date_part", "datepart", "extract"), (1, _date_part)),
    "approx_percentile": (2, _percentile),
    "bround": (1, _bround),
    "collect_list": (1, _collect_list),
    "concat_ws": (2, _concat_ws),
    "date_diff": (3, _difference),
    "datediff": (3, _difference),
    "decode": (3, _decode),
    "from_json": (2, partial(_json, "from_json", 2)),
    "from_utc_timestamp": (2, partial(_shifted, 1)),
    "get_json_object": (2, _json_path),
    "initcap": (1, _initcap),
    "percentile_approx": (2, _percentile),
    "regexp_replace": (3, _regexp_replace),
    "timestampdiff": (3, _difference),
    "to_json": (1, partial(_json, "to_json", 1)),
    "to_utc_timestamp": (2, partial(_shifted, -1)),
    "try_variant_get": (3, partial(_variant_get, is_try=True)),
    "variant_get": (3, partial(_variant_get, is_try=False)),
}


def rewritten(name: str, call: Call) -> Value | None:
    least, rewrite = REWRITES[name.lower()]
    return rewrite(call) if len(call.arguments) >= least else None
