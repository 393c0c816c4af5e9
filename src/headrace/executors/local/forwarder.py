"""Passes one HTTP request of a task to the process that hosts the engine, and holds it while there is none."""

import json
import shutil
import socket
from base64 import b64decode
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, IncompleteRead
from http.server import BaseHTTPRequestHandler
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import unquote
from uuid import uuid4

from headrace.executors.local.forwarding import NoteSecret
from headrace.executors.local.upstream import Upstream
from headrace.model import sockets
from headrace.model.limits import MIB
from headrace.model.work import EPOCH_HEADER, REPEAT_HEADER, TICKET_HEADER

_RETRY_SECONDS = 0.05
# Until a reply is passed on, it can be asked for again. Only a file is larger than this.
_HELD_REPLY_BYTES = 32 * MIB
_HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding", "expect"}
_SECRET_ROUTE = "/api/2.0/secrets/get"


class Forwarder(BaseHTTPRequestHandler):
    """Speaks HTTP/1.0 to the task, so closing the connection ends the reply."""

    disable_nagle_algorithm = True

    def __init__(
        self, connection: socket.socket, address: tuple[str, int], upstream: Upstream, note_secret: NoteSecret
    ) -> None:
        self._upstream = upstream
        self._note_secret = note_secret
        with connection, suppress(OSError, HTTPException):
            super().__init__(connection, address, None)  # type: ignore[arg-type]

    def forward(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
            return
        with SpooledTemporaryFile(MIB, dir=str(self._upstream.home.run)) as body:
            while (missing := int(length) - body.tell()) and (chunk := self.rfile.read(min(missing, MIB))):
                body.write(chunk)
            if not missing and (answer := self._ask_until_answered(body)):
                self._relay(*answer)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = forward  # noqa: N815

    def _ask_until_answered(self, body: IO[bytes]) -> tuple[HTTPResponse, bytes] | None:
        """Gives the reply, and the start of its body."""
        headers = {name: value for name, value in self.headers.items() if name.lower() not in _HOP_HEADERS}
        headers[TICKET_HEADER] = uuid4().hex
        while True:
            with suppress(OSError, HTTPException):
                response, start = self._ask(headers, body)
                if not response.getheader(REPEAT_HEADER):
                    return response, start
            task_hung_up = sockets.readable(self.connection, seconds=_RETRY_SECONDS)
            if task_hung_up:
                return None

    def _ask(self, headers: dict[str, str], body: IO[bytes]) -> tuple[HTTPResponse, bytes]:
        server, epoch = self._upstream.connect()
        try:
            body.seek(0)
            # A refusal can come, and the socket close, before a large body is sent.
            with suppress(BrokenPipeError):
                sent = headers | {"Connection": "close", EPOCH_HEADER: str(epoch)}
                server.request(self.command, self.path, body if "Content-Length" in self.headers else None, sent)
            response = server.getresponse()
            start = response.read(_HELD_REPLY_BYTES)
            if response.length and len(start) < _HELD_REPLY_BYTES:
                raise IncompleteRead(start)
        except BaseException:
            server.close()
            raise
        return response, start

    def _relay(self, response: HTTPResponse, start: bytes) -> None:
        with response:
            if response.status == HTTPStatus.OK and unquote(self.path.partition("?")[0]) == _SECRET_ROUTE:
                self._note_secret(self._token(), b64decode(json.loads(start)["value"]))
            self.send_response_only(response.status, response.reason)
            for name, value in response.getheaders():
                if name.lower() not in _HOP_HEADERS:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(start)
            shutil.copyfileobj(response, self.wfile)

    def _token(self) -> str:
        """Of a request that the server has accepted."""
        scheme, _, credentials = self.headers["Authorization"].partition(" ")
        return b64decode(credentials).decode().partition(":")[2] if scheme.lower() == "basic" else credentials.strip()
