"""A store for one test. Making the schema and compiling the statements would take longer than the test itself."""

from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Dialect, Engine

from headrace.store.sqlite import SqliteDatabase

_compiled: dict[Any, Any] = {}


class ThrowawayDatabase(SqliteDatabase):
    _SYNCHRONOUS = "OFF"

    def __init__(self, path: Path) -> None:
        empty, dialect = _first()
        path.write_bytes(empty)
        super().__init__(path)
        # A compiled statement belongs to its dialect, so they share that too.
        self._pool = Engine(self._pool.pool, dialect, self._pool.url, execution_options={"compiled_cache": _compiled})


@cache
def _first() -> tuple[bytes, Dialect]:
    with TemporaryDirectory() as folder:
        with closing(SqliteDatabase(path := Path(folder, "empty.db"))) as database:
            dialect = database._pool.dialect
        return path.read_bytes(), dialect
