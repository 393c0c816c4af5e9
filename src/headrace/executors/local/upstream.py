"""The way from the agent to whoever leads now."""

import socket
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from weakref import WeakSet

from headrace.model import sockets
from headrace.model.home import Home
from headrace.model.limits import MIB
from headrace.model.work import Leader

if TYPE_CHECKING:
    from http.client import HTTPConnection

_CONNECT_SECONDS = 5


class Upstream:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._leader = Leader()
        self._open: WeakSet[socket.socket] = WeakSet()
        self._lock = Lock()

    def follow(self, leader: Leader) -> None:
        """Breaks off the requests to the one before, which may be paused for ever. They are then repeated."""
        with self._lock:
            if leader != self._leader:
                self._leader = leader
                for connection in self._open:
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)

    def connect(self) -> tuple["HTTPConnection", int]:
        """Gives the leader's epoch too."""
        leader = self._leader
        server = connect_to(leader, self.home)
        with self._lock:
            if leader != self._leader:
                server.close()
                raise ConnectionResetError
            self._open.add(server.sock)
        return server, leader.epoch


def connect_to(leader: Leader, home: Home) -> "HTTPConnection":
    from http.client import HTTPConnection, HTTPSConnection

    if not leader.url:
        server = HTTPConnection("headrace", blocksize=MIB)
        server.sock = sockets.connect(home.server_socket(leader.epoch))
        return server
    address = urlsplit(leader.url)
    kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
    server = kind(address.netloc, timeout=_CONNECT_SECONDS, blocksize=MIB)
    server.connect()
    # A request may wait for as long as a statement runs.
    server.sock.settimeout(None)
    return server
