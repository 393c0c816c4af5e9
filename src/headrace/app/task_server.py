"""The HTTP server that answers tasks, on a socket in the home."""

import socket
from threading import Lock, Thread
from typing import TYPE_CHECKING

from headrace.model import sockets
from headrace.service.backend import Backend

if TYPE_CHECKING:
    from fastapi import FastAPI
    from uvicorn import Server


class TaskServer:
    """Starts at the first request: importing it takes half a second, and many runs never ask."""

    def __init__(self, backend: Backend, app: "FastAPI | None", epoch: int) -> None:
        self._app = app
        self._backend = backend
        path = backend.home.server_socket(epoch)
        # Each leader has a name of its own, so one that wakes up deposed cannot take its successor's.
        for earlier in path.parent.glob("server-*.sock"):
            if earlier.name < path.name:
                earlier.unlink(missing_ok=True)
        self._listener = sockets.listen(path)
        self._woken, self._waker = socket.socketpair()
        self._server: Server | None = None
        self._lock = Lock()
        self._closed = False
        self._thread = Thread(target=self._serve, name="task-server", daemon=True)
        self._thread.start()

    def warm_up(self) -> None:
        """For when a request is sure to come."""
        self._waker.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._server:
                self._server.should_exit = True
        self._waker.close()
        self._thread.join()
        self._listener.close()
        self._woken.close()

    def _serve(self) -> None:
        sockets.readable(self._listener, self._woken)
        if self._closed:
            return
        from uvicorn import Config, Server

        from headrace.api.app import create_app

        app = self._app or create_app(self._backend)
        config = Config(app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=5)
        with self._lock:
            if self._closed:
                return
            self._server = Server(config)
        self._server.run([self._listener])
