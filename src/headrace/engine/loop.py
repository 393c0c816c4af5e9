"""The engine: take events, decide, commit once, and only then act.

The store holds the truth. If a commit fails, the board is thrown away and loaded again; the executor then reports
again every outcome that was not released, so no event is lost. The same load takes over from an engine that died.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from queue import Empty, SimpleQueue

from sqlalchemy import Connection

from headrace.engine.auto_repairing import announce_repairs, start_due_repairs, store_repairs
from headrace.engine.batch import Batch
from headrace.engine.board import Board, Capacity
from headrace.engine.commands import Command, JobChanged, RepairRun, StartBackfill, StartRun, SubmitRun, decode
from headrace.engine.notifying import write_outbox
from headrace.engine.obeying import obey
from headrace.engine.triggering import note_ended_runs, turn_triggers
from headrace.executors.base import Executor
from headrace.model.clock import Clock
from headrace.model.errors import HeadraceError, NotLeadingError, UnavailableError
from headrace.model.json import Json
from headrace.model.plan import JobPlan, plan_job
from headrace.model.states import LifeCycle
from headrace.model.work import Ending, Outcome
from headrace.rules.launch import launch_of
from headrace.rules.reference_values import Site
from headrace.rules.step import Step
from headrace.store import auto_repairs, inbox, jobs, receipts, runs, triggers
from headrace.store.database import Database

_log = logging.getLogger(__name__)

_BATCH_EVENTS = 256
_POLL_MS = 1_000
_PAUSE_AFTER_FAILURES_SECONDS = 0.5
_CACHED_PLANS = 512
_REPLY_KEPT_MS = 86_400_000


class _Signal(Enum):
    READ_INBOX = auto()
    STOP = auto()


@dataclass(frozen=True)
class _Request:
    command: Command
    reply: Future[int]
    ticket: str | None


_Event = _Request | Outcome | _Signal


class Engine:
    """`submit`, `ring` and `stop` may be called from any thread. All else belongs to the one that turns the loop."""

    def __init__(self, database: Database, executor: Executor, clock: Clock, capacity: Capacity, *, url: str) -> None:
        self._database = database
        self._executor = executor
        self._clock = clock
        self._capacity = capacity
        self._site = Site(database.workspace.workspace_id, url)
        self._events: SimpleQueue[_Event] = SimpleQueue()
        self._plan_of = lru_cache(_CACHED_PLANS)(self._load_plan)
        self._stored_id = 0
        self._stopped = False
        self._failures: set[str] = set()
        """Why commits have failed since the last one that stored a change."""
        self.board: Board | None = None
        self.listeners: list[Callable[[Step], None]] = []
        """Called on the loop's thread after each commit."""

    def submit(self, command: Command, ticket: str | None = None) -> Future[int]:
        """The answer comes after the commit. A `ticket` that has started a run or a repair starts no other."""
        request = _Request(command, Future(), ticket)
        self._events.put(request)
        if self._stopped:
            self._refuse_waiting()
        return request.reply

    def ring(self) -> None:
        """Says that the inbox has a command, or that a trigger is due."""
        self._events.put(_Signal.READ_INBOX)

    def stop(self) -> None:
        self._events.put(_Signal.STOP)

    def next_due(self) -> int | None:
        """When `turn` next has something to do."""
        return self.board.next_due() if self.board and self._events.empty() else self._clock()

    def run(self) -> None:
        """Turns the loop until `stop`."""
        next_poll = 0
        while True:
            due = self.board.next_due() if self.board else None
            try:
                events = [self._events.get(timeout=max(0, min(due or next_poll, next_poll) - self._clock()) / 1000)]
            except Empty:
                events = []
            # Written to hold also when the clock is set back.
            if not 0 < next_poll - self._clock() <= _POLL_MS:
                next_poll = self._clock() + _POLL_MS
                events.append(_Signal.READ_INBOX)
            failed_before = bool(self._failures)
            self.turn(events)
            if _Signal.STOP in events:
                self._stopped = True
                self._refuse_waiting()
                return
            # Each load brings back the outcomes that could not be stored, so a full disk would keep the loop spinning.
            if failed_before and self.board is None:
                time.sleep(_PAUSE_AFTER_FAILURES_SECONDS)

    def turn(self, events: list[_Event] | None = None) -> None:
        """One batch: `events`, and those that are waiting."""
        events = [] if events is None else events
        while len(events) < _BATCH_EVENTS and not self._events.empty():
            events.append(self._events.get())
        try:
            if (board := self.board) is None:
                board = self._load()
                # Work that ended while no engine ran comes before the timeouts that have come due since.
                events += [self._events.get() for _ in range(self._events.qsize())]
            self._apply(board, events)
        except Exception as error:
            if repr(error) not in self._failures:
                self._failures.add(repr(error))
                _log.exception("commit_failed")
            self.board = None
            failure = error if isinstance(error, HeadraceError) else UnavailableError(f"The engine failed: {error!r}")
            for event in events:
                if isinstance(event, _Request) and not event.reply.done():
                    event.reply.set_exception(failure)
            if _Signal.READ_INBOX in events and not isinstance(error, UnavailableError):
                self._refuse_inbox(failure)

    def _refuse_waiting(self) -> None:
        with suppress(Empty):
            while True:
                if isinstance(event := self._events.get_nowait(), _Request):
                    event.reply.set_exception(NotLeadingError("This server no longer leads."))

    def _refuse_inbox(self, failure: HeadraceError) -> None:
        """A command that broke the batch would otherwise break each one that reads the inbox."""
        with suppress(UnavailableError), self._database.write() as connection:
            for ticket, _ in inbox.unanswered(connection):
                inbox.answer(connection, ticket, _as_reply(failure))

    def _load(self) -> Board:
        board = Board(self._capacity)
        with self._database.write() as connection:
            self._stored_id = runs.last_id(connection)
            step = Step(self._clock(), self._site, self._stored_id)
            batch = Batch(board, step, connection, self._plan_of)
            for run in runs.active_runs(connection):
                if run.local or not board.local_only:
                    batch.adopt(run)
            resumed = sorted(board.busy)
            inbox.discard_uncollected(connection, before=step.now - _REPLY_KEPT_MS)
            for job_id in list(board.gates):
                batch.follow_job(job_id)
            batch.follow_changes()
            if not board.local_only:
                triggers.wake_waiting(connection, step.now)
                note_ended_runs(batch)
                board.triggers_due = triggers.next_due_time(connection)
                board.repairs_due = auto_repairs.next_due_time(connection)
            self._save(connection, step, batch)
        self._executor.attach(self._events.put)
        for attempt_id in resumed:
            self._command_process(board, attempt_id, resumed=True)
        self._act(board, step, batch)
        self.board = board
        return board

    def _apply(self, board: Board, events: list[_Event]) -> None:
        step = Step(self._clock(), self._site, self._stored_id)
        answers: list[tuple[_Request, int | HeadraceError]] = []
        with self._database.write() as connection:
            batch = Batch(board, step, connection, self._plan_of)
            for event in events:
                if isinstance(event, Outcome):
                    batch.take_outcome(event)
                elif isinstance(event, _Request):
                    answers.append((event, _answer_once(batch, event.command, event.ticket)))
            if _Signal.READ_INBOX in events:
                for ticket, command in inbox.unanswered(connection):
                    inbox.answer(connection, ticket, _as_reply(_answer_once(batch, decode(command), ticket)))
            batch.fire_timers()
            start_due_repairs(batch)
            batch.fill_slots()
            turn_triggers(batch, may_have_changed=any(map(_may_change_triggers, events)))
            self._save(connection, step, batch)
        if self._failures and (step.runs or step.attempts):
            self._failures.clear()
            _log.warning("commits_resumed")
        for request, answer in answers:
            if isinstance(answer, HeadraceError):
                request.reply.set_exception(answer)
            else:
                request.reply.set_result(answer)
        self._act(board, step, batch)

    def _save(self, connection: Connection, step: Step, batch: Batch) -> None:
        repairs = announce_repairs(batch)
        changed = step.runs.values(), step.attempts.values(), batch.outputs
        runs.save(connection, *changed, stored_id=self._stored_id, latest_id=step.last_id)
        store_repairs(batch, repairs)
        write_outbox(connection, step)

    def _act(self, board: Board, step: Step, batch: Batch) -> None:
        self._stored_id = step.last_id
        for attempt_id in step.attempts:
            self._command_process(board, attempt_id, resumed=False)
        for attempt_id in batch.orphans:
            self._executor.stop(attempt_id)
        for attempt_id in batch.reported:
            self._executor.release(attempt_id)
        for run in step.runs.values():
            if run.status.final:
                board.forget(run)
        for listener in self.listeners:
            listener(step)

    def _command_process(self, board: Board, attempt_id: int, *, resumed: bool) -> None:
        if attempt_id not in board.busy:
            return
        live = board.owners[attempt_id]
        attempt = live.attempts[attempt_id]
        if attempt.status.life_cycle is not LifeCycle.RUNNING:
            self._executor.stop(attempt_id)
            return
        try:
            launch = launch_of(live, attempt, self._site)
        except Exception as error:
            # The attempt is stored as running, so every reload would raise again and no run would move.
            _log.exception("launch_failed", extra={"attempt_id": attempt_id})
            output = {"error": f"Headrace could not start this task: {error!r}"}
            self._events.put(Outcome(attempt_id, Ending.LOST, self._clock(), output=output))
        else:
            self._executor.start(launch, resumed=resumed)

    def _load_plan(self, snapshot: str) -> JobPlan:
        with self._database.read() as connection:
            return plan_job(jobs.load_snapshot(connection, snapshot))


def _answer_once(batch: Batch, command: Command, ticket: str | None) -> int | HeadraceError:
    if not ticket or not isinstance(command, StartRun | StartBackfill | SubmitRun | RepairRun):
        return _answer(batch, command)
    if (receipt := receipts.find(batch.connection, ticket)) and receipt.answer is not None:
        return receipt.answer
    if isinstance(answer := _answer(batch, command), int):
        receipts.note(batch.connection, ticket, answer)
    return answer


def _may_change_triggers(event: _Event) -> bool:
    return event is _Signal.READ_INBOX or (isinstance(event, _Request) and isinstance(event.command, JobChanged))


def _answer(batch: Batch, command: Command) -> int | HeadraceError:
    try:
        return obey(batch, command)
    except UnavailableError:
        raise
    except HeadraceError as refusal:
        return refusal


def _as_reply(answer: int | HeadraceError) -> Json:
    return {"error_code": answer.code, "message": str(answer)} if isinstance(answer, HeadraceError) else {"id": answer}
