"""The task's side of a notebook's recording.

Records travel in the pipe of the log, so they keep their order with all that is printed, and the agent redacts them as
it does the log. A record is JSON with a `kind`. Its `shown` is redacted, and its `log` goes to the log in its place.
"""

import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import RLock

from headrace.model import limits
from headrace.model.clock import system_clock
from headrace.model.json import Json, byte_length, compact
from headrace.runtime.context import Restart

# UTF-8 has neither byte. One of them ends each piece of a record.
MORE, LAST = b"\xfe", b"\xff"


class OutputTooLargeError(Exception):
    pass


class Recorder:
    def __init__(self, marker: str) -> None:
        """`marker` starts each piece. An agent from before an upgrade gives none, and gets no records."""
        self._marker = marker.encode()
        self._pipe = os.dup(1)
        self._pid = os.getpid()
        self._lock = RLock()
        self._cell_bytes = self._notebook_bytes = 0
        self._overflow: OutputTooLargeError | None = None

    def note(self, kind: str, **fields: object) -> None:
        if not self._is_heard():
            return
        for stream in (sys.stdout, sys.stderr):
            # The user's code may have closed or replaced it.
            with suppress(Exception):
                stream.flush()
        data = compact({"kind": kind, **fields}).encode(errors="replace")
        # No other writer can get into the middle of a write of this size.
        room = select.PIPE_BUF - len(self._marker) - len(LAST)
        with self._lock:
            for start in range(0, len(data), room):
                ending = MORE if start + room < len(data) else LAST
                os.write(self._pipe, self._marker + data[start : start + room] + ending)

    @contextmanager
    def cell(self, position: int, ended_well: tuple[type[BaseException], ...], *, resumed: bool) -> Iterator[None]:
        """A `%run` cell is `resumed` after a restart in the notebook that it runs."""
        self._cell_bytes = 0
        if not resumed:
            self.note("start", position=position, time=system_clock())
        try:
            yield
            if self._overflow:
                # The cell has caught it.
                raise self._overflow
        except Restart:
            raise
        except BaseException as error:
            leaves = isinstance(error, SystemExit) and error.code in (0, None)
            self.note("end", failed=not leaves and not isinstance(error, ended_well), time=system_clock())
            raise
        self.note("end", failed=False, time=system_clock())

    def show(self, output: Json, plain: str) -> None:
        """`plain` stands for the output in the log."""
        if not self._is_heard():
            print(plain)
            return
        self._count(byte_length(compact(output)))
        if sys.stdout is sys.__stdout__:
            self.note(**output, log=f"{plain}\n")
        else:
            print(plain)
            self.note(**output)

    def _is_heard(self) -> bool:
        # The pieces of a forked process would mix with its parent's.
        return bool(self._marker) and os.getpid() == self._pid

    def _count(self, size: int) -> None:
        with self._lock:
            self._cell_bytes += size
            self._notebook_bytes += size
            for whose, used, limit in (
                ("cell", self._cell_bytes, limits.CELL_OUTPUT_BYTES),
                ("notebook", self._notebook_bytes, limits.NOTEBOOK_OUTPUT_BYTES),
            ):
                if used > limit:
                    self._overflow = OutputTooLargeError(
                        f"The {whose}'s tables, figures and HTML exceed {limit // limits.MIB} MB. "
                        "Display less, or write them to files."
                    )
                    raise self._overflow
