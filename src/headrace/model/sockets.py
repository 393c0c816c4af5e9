"""Unix sockets inside a home, however long its path is, and waiting for any socket."""

import selectors
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def listen(path: Path) -> socket.socket:
    """The caller holds the lock that makes `path` its own."""
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with _short_name(path) as name:
        listener.bind(name)
    listener.listen(socket.SOMAXCONN)
    return listener


def connect(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with _short_name(path) as name:
            connection.connect(name)
    except OSError:
        connection.close()
        raise
    return connection


def readable(*sources: socket.socket | int, seconds: float | None = None) -> list[object]:
    """`select.select` raises for a descriptor above 1023, which a busy server or agent has."""
    with selectors.PollSelector() as selector:
        for source in sources:
            selector.register(source, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(seconds)]


@contextmanager
def _short_name(path: Path) -> Iterator[str]:
    """A socket's address holds only about 100 bytes, so it goes through a link."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        link = Path(folder, "run")
        link.symlink_to(path.parent)
        yield str(link / path.name)
