"""A server's part in failover: it leads whenever it can, and only answers requests otherwise."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event

from headrace.app.host import Role
from headrace.app.session import Session
from headrace.model.errors import UnavailableError
from headrace.model.threads import alongside

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
_HANDOVER_SECONDS = 0.01


@contextmanager
def leading_when_possible(session: Session, role: Role) -> Iterator[None]:
    stopped = Event()

    def look() -> None:
        if session.host and session.host.lead.lost:
            _log.warning("lead_lost")
            session.stop_hosting()
        if not session.host and session.try_to_host(role):
            _log.info("lead_taken")

    if session.backend.database.peers.many_servers:
        with suppress(UnavailableError):
            look()
        with alongside("leading", lambda: _keep_looking(look, stopped), stopped.set):
            yield
    else:
        # A command that hosts the engine gives it up when it sees a server.
        while not session.try_to_host(role):
            stopped.wait(_HANDOVER_SECONDS)
        yield


def _keep_looking(look: Callable[[], None], stopped: Event) -> None:
    while not stopped.wait(_LOOK_SECONDS):
        try:
            with suppress(UnavailableError):
                look()
        except Exception:
            _log.exception("takeover_failed")
