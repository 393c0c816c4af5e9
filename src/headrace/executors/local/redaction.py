"""Hides the secrets that an attempt has read, in a stream that arrives in pieces and in its output."""

import json
from binascii import b2a_base64
from collections.abc import Iterator
from html import escape
from threading import Lock
from typing import Any

_MARK = b"[REDACTED]"


class Redactor:
    """`learn` may be called from any thread."""

    def __init__(self) -> None:
        self.forms: frozenset[bytes] = frozenset()
        self._learning = Lock()
        self._held = b""
        """The end of the stream so far, for as long as it could be the start of a secret."""
        self._hidden = 0
        """How many of the held bytes the last mark already stands for."""

    def learn(self, value: bytes) -> None:
        with self._learning:
            self.forms |= _forms_of(value)

    def feed(self, chunk: bytes, *, last: bool = False) -> bytes:
        """Gives as much of the stream as is decided."""
        if not (forms := self.forms):
            return chunk
        data = self._held + chunk
        decided = len(data) if last else min(_unfinished_at(data, form) for form in forms)
        shown, end = _redacted(data, forms, self._hidden, decided)
        self._held, self._hidden = data[decided:], max(0, end - decided)
        return shown

    def in_document(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.in_document(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.in_document(each) for each in value]
        if isinstance(value, str):
            data = value.encode()
            return _redacted(data, self.forms, 0, len(data))[0].decode(errors="replace")
        return value


def _forms_of(value: bytes) -> set[bytes]:
    """As it is, as the API gives it, and as it looks inside a printed dictionary, an exception or HTML."""
    if not (bare := value.strip()):
        return set()
    text = bare.decode(errors="replace")
    quoted = (repr(bare)[1:], repr(text), json.dumps(text), json.dumps(text, ensure_ascii=False))
    in_html = (escape(text).encode(), escape(text, quote=False).encode())
    return {bare, *in_html, b2a_base64(value, newline=False), *(each[1:-1].encode() for each in quoted)}


def _redacted(data: bytes, forms: frozenset[bytes], position: int, stop: int) -> tuple[bytes, int]:
    """From `position` to `stop`, and where the last secret in it ends. Secrets that overlap share one mark."""
    pieces = []
    for start, end in sorted(span for form in forms for span in _spans(data, form, stop)):
        if start >= position:
            pieces += [data[position:start], _MARK]
        position = max(position, end)
    return b"".join([*pieces, data[position:stop]]), position


def _spans(data: bytes, form: bytes, stop: int) -> Iterator[tuple[int, int]]:
    end = 0
    while 0 <= (start := data.find(form, end)) < stop:
        end = start + len(form)
        yield start, end


def _unfinished_at(data: bytes, form: bytes) -> int:
    """Where the longest end of `data` starts that more bytes could turn into `form`."""
    view, start = memoryview(data), max(-1, len(data) - len(form))
    while (start := data.find(form[0], start + 1)) >= 0:
        if form.startswith(view[start:]):
            return start
    return len(data)
