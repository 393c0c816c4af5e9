"""The loopback endpoint through which tasks reach the workspace. Its address outlasts any one engine."""

import select
import socket
from collections.abc import Callable
from threading import Thread
from typing import TypeAlias

from headrace.executors.local.upstream import Upstream

NoteSecret: TypeAlias = Callable[[str, bytes], None]
"""Is given the token that asked for a secret and the value, before the asker has it."""


def start_forwarding(upstream: Upstream, note_secret: NoteSecret) -> int:
    """Gives the port."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
    Thread(target=_serve_when_called, args=(listener, upstream, note_secret), daemon=True).start()
    return int(listener.getsockname()[1])


def _serve_when_called(listener: socket.socket, upstream: Upstream, note_secret: NoteSecret) -> None:
    # Many runs never call, and the HTTP modules would be a third of the agent's start.
    select.select([listener], [], [])
    from headrace.executors.local.forwarder import Forwarder

    while True:
        connection, address = listener.accept()
        Thread(target=Forwarder, args=(connection, address, upstream, note_secret), daemon=True).start()
