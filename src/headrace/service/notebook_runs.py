"""A notebook's run, cell by cell, as its recording and its log tell it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from headrace.model.errors import NotFoundError
from headrace.model.json import Json
from headrace.model.records import Attempt
from headrace.service import runs
from headrace.service.backend import Backend
from headrace.service.log_reading import open_log

IMAGE_TYPES = {"png": "image/png", "jpeg": "image/jpeg", "gif": "image/gif", "svg": "image/svg+xml"}
_MARKDOWN = re.compile(r"\s*%%?md(-sandbox)?(?![\w-])[ \t]*")


@dataclass
class CellRun:
    number: int
    source: str
    title: str = ""
    notebook: str = ""
    """The path, if a `%run` cell ran it."""
    label: str = ""
    """`3.1` is the first cell of the notebook that cell 3 ran."""
    start_time: int = 0
    end_time: int = 0
    failed: bool = False
    outputs: list[Json] = field(default_factory=list)
    """Records, each with its `address` in the file. One of the kind `printed` is a stretch of the log."""
    below: list["CellRun"] = field(default_factory=list)

    @property
    def markdown(self) -> str | None:
        magic = _MARKDOWN.match(self.source)
        return self.source[magic.end() :] if magic else None


@dataclass(frozen=True)
class NotebookRun:
    cells: list[CellRun]
    """With those of each `%run` after its cell."""
    recorded: bool
    """If not, only the sources are known."""
    path: str = ""

    @property
    def last_reached(self) -> CellRun | None:
        """The cell that failed, was stopped or is running."""
        return next((each for each in self.cells[::-1] if each.failed or (each.start_time and not each.end_time)), None)


def notebook_run(backend: Backend, attempt: Attempt, stored: Json) -> NotebookRun:
    """`stored` is the attempt's output, where earlier versions kept the sources."""
    try:
        file = backend.home.recording_file(attempt.attempt_id).open("rb")
    except FileNotFoundError:
        return NotebookRun(
            [CellRun(number, code, label=str(number)) for number, code in stored.get("cells", ())], False
        )
    with file, open_log(backend, attempt) as log:
        # Measured first, so that what a later cell prints is never taken for an earlier one's.
        log_size = log.seek(0, 2)
        return _replay(_records(file), log_size)


def recorded_output(backend: Backend, attempt_id: int, address: int) -> Json:
    runs.find_attempt(backend, attempt_id)
    path = backend.home.recording_file(attempt_id)
    if path.exists() and 0 < address < path.stat().st_size:
        with path.open("rb") as file:
            file.seek(address - 1)
            if file.read(1) == b"\n" and (record := next(_records(file), None)):
                return record
    raise NotFoundError(f"Task run {attempt_id} has no such output.")


def _records(file: BinaryIO) -> Iterator[Json]:
    address = file.tell()
    for line in file:
        try:
            yield json.loads(line) | {"address": address}
        except ValueError:
            # It is being written, or the disk was full.
            return
        address += len(line)


def _replay(records: Iterator[Json], log_size: int) -> NotebookRun:
    root = CellRun(0, "")
    running, latest, printed, path = [root], root, 0, ""

    def take_printed(end: int) -> None:
        if end > printed:
            latest.outputs.append({"kind": "printed", "log_start": printed, "log_end": end})

    for record in records:
        take_printed(record["log_start"])
        printed, parent = record["log_end"], running[-1]
        if record["kind"] == "notebook":
            shown, prefix = record["shown"], parent.label and f"{parent.label}."
            path = path or shown["path"]
            parent.below = [
                CellRun(number, source, title, prefix and shown["path"], f"{prefix}{number}")
                for number, source, title in shown["cells"]
            ]
        elif record["kind"] == "start":
            running.append(latest := parent.below[record["position"]])
            latest.start_time = record["time"]
        elif record["kind"] == "end":
            ended = running.pop()
            ended.end_time, ended.failed = record["time"], record["failed"]
        else:
            latest.outputs.append(record)
    take_printed(log_size)
    return NotebookRun(list(_flattened(root)), True, path)


def _flattened(parent: CellRun) -> Iterator[CellRun]:
    for cell in parent.below:
        if cell.source.strip():
            yield cell
        yield from _flattened(cell)
