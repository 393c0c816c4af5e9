"""As much of a notebook's cells as one page can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

from markdown_it import MarkdownIt
from markdown_it.token import Token

from headrace.model.json import Json
from headrace.model.limits import KIB
from headrace.model.records import Attempt
from headrace.service.backend import Backend
from headrace.service.log_reading import excerpt, open_log
from headrace.service.notebook_runs import CellRun

# This preset has tables, and takes HTML for text.
_MARKDOWN = MarkdownIt("js-default")
_BRIEF_OUTPUTS = 20
_BRIEF_PAGE_VALUES = 20_000
_BRIEF_PAGE_BYTES = 512 * KIB


@dataclass(frozen=True)
class _Room:
    """For one source or output."""

    text: int
    rows: int
    values: int
    value_length: int


_FULL = _Room(text=256 * KIB, rows=1_000, values=50_000, value_length=10_000)


@dataclass(frozen=True)
class ShownCell:
    run: CellRun
    source: str
    prose: list[Token] | None
    outputs: list[Json]
    has_more: bool


def in_brief(backend: Backend, attempt: Attempt, cells: Sequence[CellRun]) -> list[ShownCell]:
    count = max(1, sum(min(len(cell.outputs), _BRIEF_OUTPUTS) for cell in cells))
    room = _Room(max(4 * KIB, min(16 * KIB, _BRIEF_PAGE_BYTES // count)), 100, _BRIEF_PAGE_VALUES // count, 200)
    with open_log(backend, attempt) as log:
        return [_cell(cell, cell.outputs[:_BRIEF_OUTPUTS], log, room) for cell in cells]


def in_full(backend: Backend, attempt: Attempt, cell: CellRun, outputs: Sequence[Json]) -> list[ShownCell]:
    with open_log(backend, attempt) as log:
        return [_cell(cell, outputs, log, _FULL)]


def _cell(cell: CellRun, outputs: Sequence[Json], log: BinaryIO, room: _Room) -> ShownCell:
    shown = [_output(output, log, room) for output in outputs]
    length = 4 * room.text
    prose = None if cell.markdown is None else _MARKDOWN.parse(_cut(cell.markdown, length))
    has_more = len(outputs) < len(cell.outputs) or len(cell.source) > length or any(each.get("cut") for each in shown)
    return ShownCell(cell, _cut(cell.source, length), prose, shown, has_more)


def _output(output: Json, log: BinaryIO, room: _Room) -> Json:
    kind, shown = output["kind"], output.get("shown", {})
    if kind == "printed":
        head, left_out, tail = excerpt(log, output["log_start"], output["log_end"], room.text)
        return output | {"head": head, "left_out": left_out, "tail": tail}
    if kind == "markdown":
        text = shown["text"]
        return output | {"prose": _MARKDOWN.parse(_cut(text, room.text)), "cut": len(text) > room.text}
    if kind == "table":
        rows = shown["rows"][: max(1, min(room.rows, room.values // max(1, len(shown["columns"]))))]
        rows = [[value and _cut(value, room.value_length) for value in row] for row in rows]
        return output | {"rows": rows, "cut": rows != shown["rows"]}
    return output


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
