"""Dates and times in files: Spark's default forms, and Java's patterns. A text that does not fit is a ValueError."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from headrace.runtime.context import UnsupportedError

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(\d\d?)(?::?(\d\d))?")
_DAY = r"(?P<year>\d{4})(?:-(?P<month>\d\d?)(?:-(?P<day>\d\d?)%s)?)?"
_CLOCK = r"(?P<hour>\d\d?)(?::(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:\.(?P<fraction>\d*))? *(?P<zone>[-+A-Z].*)?)?)?"
DATE = re.compile(rf"\s*{_DAY % '(?:[ T].*)?'}\s*", re.ASCII)
TIMESTAMP = re.compile(rf"\s*{_DAY % f'(?:[ T]{_CLOCK})?'}\s*", re.ASCII)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?Z?)?", re.ASCII)
_NUMBERS = {"M": "month", "d": "day", "H": "hour", "h": "clock", "m": "minute", "s": "second"}
_FIELDS = {
    **{letter: rf"(?P<{name}>\d\d?)" for letter, name in _NUMBERS.items()},
    **{letter * 2: rf"(?P<{name}>\d\d)" for letter, name in _NUMBERS.items()},
    **{"S" * count: rf"(?P<fraction>\d{{1,{count}}})" for count in range(1, 10)},
    **dict.fromkeys(("X", "x"), r"(?P<zone>Z|[-+]\d\d(?:\d\d)?)"),
    **dict.fromkeys(("XX", "xx", "Z", "ZZ", "ZZZ"), r"(?P<zone>Z|[-+]\d{4})"),
    **dict.fromkeys(("XXX", "xxx", "ZZZZZ"), r"(?P<zone>Z|[-+]\d\d:\d\d)"),
    "yyyy": r"(?P<year>\d{4})",
    "yy": r"(?P<year>\d\d)",
    "MMM": f"(?P<month>{'|'.join(name[:3] for name in _MONTHS)})",
    "MMMM": f"(?P<month>{'|'.join(_MONTHS)})",
    "a": "(?P<half>[AP]M)",
}
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, None)}


def pattern(java: str) -> re.Pattern[str]:
    def translated(part: re.Match[str]) -> str:
        text = part[0]
        if text.startswith("'"):
            return re.escape(text[1:-1] or "'")
        if part[1] and text not in _FIELDS:
            raise UnsupportedError(f"{text} in the format {java!r} for reading files")
        return _FIELDS[text] if part[1] else {"[": "(?:", "]": ")?"}.get(text, re.escape(text))

    try:
        return re.compile(re.sub(r"'[^']*'|([A-Za-z])\1*|.", translated, java), re.ASCII | re.IGNORECASE)
    except re.error:
        raise UnsupportedError(f"the format {java!r} for reading files") from None


def zone(name: str) -> tzinfo:
    if name.upper() in ("Z", "UTC"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(f"{name} is no time zone") from None


def parser(form: re.Pattern[str]) -> Callable[[str], datetime]:
    """Its result has a zone only if the text has one."""
    is_default = form in (DATE, TIMESTAMP)

    def parse(text: str) -> datetime:
        if is_default and _ISO.fullmatch(text):
            return datetime.fromisoformat(text)
        if not (match := form.fullmatch(text)):
            raise ValueError(text)
        part = {name: value for name, value in match.groupdict().items() if value}.get
        year, month, hour = part("year", "1970"), part("month", "1"), int(part("hour", 0))
        if clock := part("clock"):
            if not 1 <= int(clock) <= 12:
                raise ValueError(text)
            hour = int(clock) % 12 + 12 * (part("half", "").upper() == "PM")
        return datetime(
            int(year) + 2000 * (len(year) == 2),
            _MONTH_NUMBERS.get(month.lower()) or int(month),
            int(part("day", 1)),
            hour,
            int(part("minute", 0)),
            int(part("second", 0)),
            int(part("fraction", "")[:6].ljust(6, "0")),
            zone(name.strip()) if (name := part("zone")) else None,
        )

    return parse
