"""Work that goes on in a thread for as long as a block lasts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread


@contextmanager
def alongside(name: str, work: Callable[[], object], stop: Callable[[], object]) -> Iterator[None]:
    """`stop` makes `work` return, and the block's end waits for that."""
    thread = Thread(target=work, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join()
