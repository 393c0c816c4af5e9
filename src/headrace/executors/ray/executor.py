"""The leader's side of Ray: it stores where each attempt goes, and keeps a relay running."""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from queue import SimpleQueue
from threading import Condition, Event, Thread
from typing import IO

from headrace.executors.ray.ledger import Ledger, Wiring
from headrace.executors.ray.places import Member, Resources
from headrace.executors.ray.terms import QUIET_RAY, Terms
from headrace.model.clock import system_clock
from headrace.model.errors import UnavailableError
from headrace.model.home import Home
from headrace.model.json import Json
from headrace.model.work import Launch, Outcome
from headrace.store import placements
from headrace.store.database import Database

_log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_RELAY_PAUSE_SECONDS = 1
_CATCH_UP_SECONDS = 4


class RayExecutor:
    def __init__(
        self,
        home: Home,
        database: Database,
        token_for: Callable[[int], str],
        terms: Terms,
        resources: Mapping[str, Resources],
        stored: Mapping[int, str],
    ) -> None:
        self._relay_log = home.run / "ray.log"
        self._database = database
        self._terms = terms
        self._report: Callable[[Outcome], None] | None = None
        wiring = Wiring(self._send, self._tell_engine, token_for, system_clock)
        self._ledger = Ledger(wiring, stored, resources, terms.node_timeout)
        self._changed = Condition()
        """Guards the ledger and the relay."""
        self._relay: subprocess.Popen[bytes] | None = None
        self._orders: SimpleQueue[Json | None] = SimpleQueue()
        self._closing = Event()
        self._threads = [Thread(target=work, name=work.__name__, daemon=True) for work in (self._place, self._listen)]

    def attach(self, report: Callable[[Outcome], None]) -> None:
        is_first, self._report = self._report is None, report
        if is_first:
            for thread in self._threads:
                thread.start()
            # Work that ended while nobody led must come before the timeouts that have come due since.
            with self._changed:
                self._changed.wait_for(lambda: self._ledger.reaches_all_work, _CATCH_UP_SECONDS)

    def start(self, launch: Launch, *, resumed: bool) -> None:
        with self._changed:
            self._ledger.start(launch)
            self._changed.notify_all()

    def stop(self, attempt_id: int) -> None:
        with self._changed:
            self._ledger.stop(attempt_id)

    def release(self, attempt_id: int) -> None:
        with self._changed:
            self._ledger.release(attempt_id)

    def close(self) -> None:
        """Running tasks go on."""
        with self._changed:
            self._closing.set()
            self._changed.notify_all()
            if self._relay:
                self._relay.kill()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()

    def _tell_engine(self, outcome: Outcome) -> None:
        if self._report:
            self._report(outcome)

    def _send(self, place: str, order: Json) -> None:
        self._orders.put({"place": place, "order": order})

    def _place(self) -> None:
        last_tick = time.monotonic()
        while not self._closing.is_set():
            with self._changed:
                if (passed := time.monotonic() - last_tick) >= _TICK_SECONDS:
                    last_tick += passed
                    # Time in which this process was paused says nothing about the nodes.
                    self._ledger.note_time(min(passed, 4 * _TICK_SECONDS))
                if not (chosen := self._ledger.choose_places()):
                    self._changed.wait(_TICK_SECONDS)
                    continue
            try:
                with self._database.write() as connection:
                    placements.put(connection, chosen)
            except Exception as error:
                # Without this thread, no task would start again.
                if not isinstance(error, UnavailableError):
                    _log.exception("placing_failed")
                self._closing.wait(_TICK_SECONDS)
                continue
            with self._changed:
                for attempt_id in chosen:
                    self._ledger.note_stored(attempt_id)

    def _listen(self) -> None:
        while not self._closing.is_set():
            try:
                self._run_relay()
            except Exception as error:
                with self._changed:
                    self._note_trouble("", f"Ray's driver failed: {error!r}")
            self._closing.wait(_RELAY_PAUSE_SECONDS)

    def _run_relay(self) -> None:
        with self._changed, self._relay_log.open("ab") as log:
            if self._closing.is_set():
                return
            self._orders = orders = SimpleQueue[Json | None]()
            self._relay = relay = subprocess.Popen(
                [sys.executable, "-P", "-m", "headrace.executors.ray.relay", json.dumps(asdict(self._terms))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | QUIET_RAY,
                # Ray puts a driver's folder first on its actors' import path.
                cwd=self._relay_log.parent,
                start_new_session=True,
            )
        writer = Thread(target=_write_orders, args=(orders, relay.stdin), name="ray-orders", daemon=True)
        writer.start()
        with suppress(BrokenPipeError), relay:
            try:
                for line in relay.stdout or ():
                    if line.endswith(b"\n"):
                        self._take_news(json.loads(line))
            finally:
                with self._changed:
                    self._ledger.note_left(None)
                relay.kill()
                orders.put(None)
                writer.join()

    def _take_news(self, news: Json) -> None:
        with self._changed:
            match news:
                case {"joined": member, "holding": holding}:
                    _log.info("node_joined", extra={"node": member["address"], "place": member["place"]})
                    self._ledger.note_joined(Member(**member), holding)
                case {"left": place}:
                    _log.warning("node_left", extra={"place": place})
                    self._ledger.note_left(place)
                case {"connected": True}:
                    self._ledger.note_connected()
                case {"trouble": reason, "address": address}:
                    self._note_trouble(address, reason)
            for outcome in news.get("outcomes", ()):
                self._ledger.note_outcome(news["place"], Outcome(**outcome))
            self._changed.notify_all()

    def _note_trouble(self, address: str, reason: str) -> None:
        if self._ledger.note_trouble(address, reason):
            _log.warning("ray_trouble", extra={"reason": reason})


def _write_orders(orders: SimpleQueue[Json | None], pipe: IO[bytes]) -> None:
    # If the relay is gone, the ledger repeats its orders when the nodes join again.
    with suppress(BrokenPipeError):
        while order := orders.get():
            pipe.write(f"{json.dumps(order)}\n".encode())
            pipe.flush()
