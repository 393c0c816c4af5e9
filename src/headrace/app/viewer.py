"""`headrace ui`: the pages of a home, for its owner, with no server.

It hosts the engine only while a local run needs one. A command that runs meanwhile then has an engine of its own, with
its own settings and environment.
"""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Lock, Thread

from headrace.app.http_server import HttpServer, listen
from headrace.app.logs import log_as_json
from headrace.app.session import Session
from headrace.app.settings import Settings
from headrace.engine.commands import Command
from headrace.model.access import Caller
from headrace.model.errors import UnauthenticatedError
from headrace.store import runs
from headrace.web.app import create_pages
from headrace.web.changes import Changes

_HOST = "127.0.0.1"
_POLL_SECONDS = 0.05


def view(settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    """`announce` gets the link that signs in. Returns after SIGTERM or Ctrl-C."""
    log_as_json("warning")
    with Session(settings) as session, listen(_HOST, port) as listener:
        session.set_url(f"http://{_HOST}:{listener.getsockname()[1]}")
        viewer = _Viewer(session)
        backend = replace(session.backend, ask_engine=viewer.ask_engine, without_server=True)
        server = HttpServer(create_pages(backend, viewer.changes, viewer.authenticate), viewer.changes)
        follower = Thread(target=viewer.follow_home, name="follower")
        follower.start()
        try:
            announce(f"{backend.url}/login?token={viewer.token}")
            server.run([listener])
        finally:
            viewer.closing.set()
            follower.join()


class _Viewer:
    def __init__(self, session: Session) -> None:
        self._session = session
        # Keeps the engine from being given up while a page waits for its answer.
        self._hosting = Lock()
        # Other users of the machine can reach loopback too.
        self.token = secrets.token_urlsafe(24)
        self.changes = Changes()
        self.closing = Event()

    def authenticate(self, token: str) -> Caller:
        if not hmac.compare_digest(token.encode(), self.token.encode()):
            raise UnauthenticatedError("Only the link that this `headrace ui` printed signs in here.")
        return self._session.backend.caller

    def ask_engine(self, command: Command) -> int:
        with self._hosting:
            return self._session.backend.ask_engine(command)

    def follow_home(self) -> None:
        """Another process may hold the engine, so only the store knows of every change."""
        database, has_work = self._session.backend.database, False
        with database.commit_watch() as has_changed:
            while not self.closing.wait(_POLL_SECONDS):
                with self._hosting:
                    if has_changed():
                        self.changes.wake()
                        with database.read() as connection:
                            has_work = runs.any_local_is_active(connection)
                    if has_work:
                        self._session.wait(0)
                    else:
                        self._session.stop_hosting()
