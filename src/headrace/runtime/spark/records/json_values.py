"""Decodes JSON without losing how a value was written, since a string column gets that text."""

import json
import json.decoder
import json.scanner
import re
from collections.abc import Callable
from typing import Any

_LENIENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'((?:[^'\\]|\\.)*+)'|(/\*[\s\S]*?\*/|//.*)""")


class Number(str):
    __slots__ = ()


class _Object(dict[str, Any]):
    text: str


class _Array(list[Any]):
    text: str


def _decoder() -> Any:
    return json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number)


def _keeping_text(parse: Callable[..., Any], kind: type[_Object | _Array]) -> Callable[..., Any]:
    def parsed(at: tuple[str, int], *arguments: Any) -> tuple[Any, int]:
        value, end = parse(at, *arguments)
        kept = kind(value)
        kept.text = at[0][at[1] - 1 : end]
        return kept, end

    return parsed


_QUICK, _EXACT = _decoder(), _decoder()
_EXACT.parse_object = _keeping_text(_EXACT.parse_object, _Object)
_EXACT.parse_array = _keeping_text(_EXACT.parse_array, _Array)
_EXACT.scan_once = json.scanner.py_make_scanner(_EXACT)  # type: ignore[attr-defined]


def decoded(text: str, *, exact: bool, single_quotes: bool, comments: bool) -> Any:
    """The first value. Spark does not look at what follows it. With `exact`, objects and arrays keep their text."""

    def standard(match: re.Match[str]) -> str:
        if match[1] is not None and single_quotes:
            swapped = {'"': '\\"', "\\'": "'"}
            return '"' + re.sub(r'\\.|"', lambda each: swapped.get(each[0], each[0]), match[1]) + '"'
        return " " if match[2] and comments else match[0]

    decoder = _EXACT if exact else _QUICK
    try:
        return decoder.raw_decode(text.lstrip())[0]
    except ValueError:
        return decoder.raw_decode(_LENIENT.sub(standard, text).lstrip())[0]


def written(value: Any) -> str:
    """As the file has it if that was kept, and otherwise without spaces."""
    match value:
        case _Object() | _Array():
            return value.text
        case Number():
            return str(value)
        case dict():
            return "{" + ",".join(f"{written(key)}:{written(each)}" for key, each in value.items()) + "}"
        case list():
            return "[" + ",".join(map(written, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
