"""The actor on each node. It runs the same agent as a single machine does, and outlives leaders."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from threading import Condition, Lock, Thread
from uuid import uuid4

import psutil

from headrace.executors.local.executor import LocalExecutor
from headrace.executors.local.spool import Spool
from headrace.executors.local.upstream import connect_to
from headrace.executors.ray.places import RAY
from headrace.executors.ray.terms import Terms
from headrace.lakehouse import sharing
from headrace.model.clock import system_clock
from headrace.model.errors import HeadraceError, InvalidStateError
from headrace.model.home import Home
from headrace.model.json import Json
from headrace.model.locks import held, try_lock
from headrace.model.work import PROTOCOL, Ending, Launch, Leader, Outcome

NEWS_SECONDS = 1
_DEFAULT_HOME = "~/.headrace-node"
_REMEMBERED_RELEASES = 20_000
_GIVEN_UP = "The task was given up while its Ray node was out of reach."


class Node:
    """A visit is one relay's connection. A later one ends it, and is told every outcome again."""

    def __init__(self) -> None:
        self._joining = Lock()
        self._changed = Condition()
        self._agent: LocalExecutor | None = None
        self._terms: Terms | None = None
        self._place = self._visit = ""
        self._tokens: dict[int, str] = {}
        self._holding: dict[int, Outcome | None] = {}
        self._untold: list[Outcome] = []
        self._released: dict[int, None] = {}
        """In order. An order that comes late must not start one of these again."""

    def lead(self, given: Json) -> Json:
        try:
            with self._joining:
                terms = self._checked(given)
                agent = self._agent or self._start_agent(terms)
                agent.follow(Leader(terms.epoch, terms.url))
                with self._changed:
                    self._terms, self._visit, self._untold = terms, uuid4().hex, []
                    self._changed.notify_all()
                    outcomes = [asdict(outcome) for outcome in self._holding.values() if outcome]
                    return {
                        "place": self._place,
                        "visit": self._visit,
                        "holding": [*self._holding],
                        "outcomes": outcomes,
                    }
        except (HeadraceError, OSError) as error:
            return {"refusal": str(error)}

    def obey(self, visit: str, orders: list[Json]) -> bool:
        with self._joining:
            if visit != self._visit or not self._agent:
                return False
            for order in orders:
                match order:
                    case {"start": launch, "token": token} if self._take_on(launch["attempt_id"]):
                        self._tokens[launch["attempt_id"]] = token
                        self._agent.start(Launch(**launch), resumed=False)
                    case {"stop": attempt_id}:
                        self._take_on(attempt_id)
                        self._agent.stop(attempt_id)
                    case {"release": attempt_id}:
                        # One that still runs was given up. It is released when it has stopped.
                        (self._agent.release if self._forget(attempt_id) else self._agent.stop)(attempt_id)
        return True

    def news(self, visit: str) -> list[Json] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._untold or visit != self._visit, NEWS_SECONDS)
            if visit != self._visit:
                return None
            outcomes, self._untold = self._untold, []
        return [asdict(outcome) for outcome in outcomes]

    def _checked(self, given: Json) -> Terms:
        if given["protocol"] != PROTOCOL:
            raise InvalidStateError("It runs another version of Headrace. Install the server's, and restart Ray there.")
        terms = Terms(**given)
        if self._terms and 0 < terms.epoch < self._terms.epoch:
            raise InvalidStateError("Another server leads now.")
        if self._terms and terms.shared != self._terms.shared:
            raise InvalidStateError("The shared folder has moved. Restart Ray there.")
        sharing.require_visible(Path(terms.shared), terms.workspace_id)
        try:
            with closing(connect_to(Leader(url=terms.url), Home(Path()))):
                return terms
        except OSError as error:
            raise InvalidStateError(
                f"It cannot reach {terms.url} ({error}). See --host and HEADRACE_NODE_URL."
            ) from None

    def _start_agent(self, terms: Terms) -> LocalExecutor:
        home = _claim_home(terms)
        self._place = f"{RAY}/{Spool(home).name()}/{uuid4().hex}"
        leader = Leader(terms.epoch, terms.url)
        agent = self._agent = LocalExecutor(home, self._tokens.pop, leader, terms.mounts, tied_to=_node_environment())
        agent.attach(self._note_outcome)
        Thread(target=_exit_when_cut_off, args=(lambda: (self._terms or terms).node_timeout,), daemon=True).start()
        return agent

    def _take_on(self, attempt_id: int) -> bool:
        """Says whether it is new here."""
        with self._changed:
            if attempt_id in self._holding:
                return False
            if attempt_id in self._released:
                self._untold.append(Outcome(attempt_id, Ending.LOST, system_clock(), output={"error": _GIVEN_UP}))
                self._changed.notify_all()
                return False
            self._holding[attempt_id] = None
            return True

    def _forget(self, attempt_id: int) -> bool:
        """Says whether it had ended."""
        with self._changed:
            self._released[attempt_id] = None
            if len(self._released) > _REMEMBERED_RELEASES:
                del self._released[next(iter(self._released))]
            return self._holding.pop(attempt_id, None) is not None

    def _note_outcome(self, outcome: Outcome) -> None:
        with self._changed:
            if is_held := outcome.attempt_id in self._holding:
                self._holding[outcome.attempt_id] = outcome
                self._untold.append(outcome)
                self._changed.notify_all()
        if not is_held and self._agent:
            self._agent.release(outcome.attempt_id)


def _node_environment() -> dict[str, str]:
    """As the raylet got it. Ray gives an actor its own debugger, and a limit of one thread."""
    given = psutil.Process(os.getppid()).environ()
    return {name: value for name, value in given.items() if name in os.environ and not name.startswith("RAY_")}


def _claim_home(terms: Terms) -> Home:
    """Several nodes may share a machine. The lock is held for life, so its next holder knows that this one is dead."""
    folder = Path(os.environ.get("HEADRACE_NODE_HOME") or _DEFAULT_HOME).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = (f"{terms.workspace_id}-{number}" for number in count())
    home = Home(folder / next(name for name in names if try_lock(folder / f"{name}.lock") is not None))
    home.root.mkdir(mode=0o700, exist_ok=True)
    sharing.link(home, Path(terms.shared))
    # The agent before this one ends with its actor.
    with held(home.run / "agent.lock"):
        return home


def _exit_when_cut_off(timeout: Callable[[], float]) -> None:
    """The leader gives the node up soon after, and may then retry its tasks. They end with this process."""
    import ray

    heard = time.monotonic()

    def call_head() -> None:
        nonlocal heard
        while True:
            with suppress(Exception):
                ray.nodes()  # type: ignore[no-untyped-call]
                heard = time.monotonic()
            time.sleep(NEWS_SECONDS)

    Thread(target=call_head, daemon=True).start()
    while (left := heard + timeout() - time.monotonic()) > 0:
        # The next leader may bring a shorter timeout.
        time.sleep(min(left, NEWS_SECONDS))
    os._exit(1)
