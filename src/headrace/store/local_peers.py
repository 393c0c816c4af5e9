"""The processes that use a SQLite store. They share a machine, so file locks and named pipes connect them."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from headrace.model.errors import InvalidStateError
from headrace.model.locks import held, is_held, try_lock
from headrace.model.threads import alongside
from headrace.store.database import Bell, Database, Lead, Peers


class LocalPeers(Peers):
    many_servers = False

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder

    def ring(self, bell: Bell, note: str = "") -> bool:
        try:
            pipe = os.open(self._folder / bell, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return False
        with suppress(OSError):
            os.write(pipe, b".")
        os.close(pipe)
        return True

    @contextmanager
    def listening(self, bell: Bell, heard: Callable[[str], object]) -> Iterator[None]:
        with suppress(FileExistsError):
            os.mkfifo(self._folder / bell, 0o600)
        pipe, closing = os.open(self._folder / bell, os.O_RDWR), Event()

        def listen() -> None:
            while os.read(pipe, 65_536) and not closing.is_set():
                heard("")

        def stop() -> None:
            closing.set()
            os.write(pipe, b".")

        try:
            with alongside(bell, listen, stop):
                yield
        finally:
            os.close(pipe)

    @contextmanager
    def serving(self) -> Iterator[None]:
        # Two locks, because a command that is only looking at the second must not pass for another server.
        if (lock := try_lock(self._folder / "server.lock")) is None:
            raise InvalidStateError(f"Another server is running on the home {self._folder.parent}.")
        try:
            with held(self._folder / "serving.lock"):
                yield
        finally:
            os.close(lock)

    def is_served(self) -> bool:
        return is_held(self._folder / "serving.lock")

    def try_to_lead(self) -> Lead | None:
        lock = try_lock(self._folder / "engine.lock")
        return None if lock is None else _Lock(self._database, lock)


class _Lock(Lead):
    epoch = 0
    lost = False

    def __init__(self, database: Database, descriptor: int) -> None:
        self.database = database
        self._descriptor = descriptor

    def confirm(self) -> None:
        """Nobody can take a file lock away."""

    def close(self) -> None:
        os.close(self._descriptor)
