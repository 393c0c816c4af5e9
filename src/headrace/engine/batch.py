"""One transaction's worth of events, applied to the board by the rules."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from headrace.engine.board import Board, gate_key
from headrace.engine.commands import StartRun, SubmitRun
from headrace.model import states
from headrace.model.access import Guarded
from headrace.model.errors import InvalidParameterError, InvalidStateError, UnavailableError
from headrace.model.json import Json
from headrace.model.plan import RUN_JOB, JobPlan, plan_job
from headrace.model.records import Attempt, Round, Run, RunType, Trigger
from headrace.model.states import Code, LifeCycle, Status
from headrace.model.work import Outcome
from headrace.rules import rehearsal, selection
from headrace.rules.admission import Gate, run_job_refusal, waited_too_long
from headrace.rules.live_run import LiveRun
from headrace.rules.progress import Progress, abandon
from headrace.rules.step import Step
from headrace.store import jobs, permissions, principals, runs

_log = logging.getLogger(__name__)


class Batch:
    def __init__(self, board: Board, step: Step, connection: Connection, plan_of: Callable[[str], JobPlan]) -> None:
        self.board = board
        self.step = step
        self.connection = connection
        self.plan_of = plan_of
        self.outputs: dict[int, Json] = {}
        self.reported: list[int] = []
        """The attempts whose outcome the executor can forget after the commit."""
        self.orphans: list[int] = []
        """The processes of attempts that were ended without them."""
        self.ended_runs: OrderedDict[int, Run] = OrderedDict()
        """Those that the triggers have yet to hear of."""

    def adopt(self, run: Run) -> None:
        """Takes up a stored run that is active."""
        attempts = runs.attempts_of(self.connection, run.run_id)
        live = LiveRun(run, JobPlan({}, {}, {}, {}, {}), {attempt.attempt_id: attempt for attempt in attempts})
        self.board.gates.setdefault(gate_key(run), Gate(1, 0))
        try:
            live = LiveRun.of(run, self.plan_of(run.current.snapshot), attempts)
            self._refresh_gate(live)
            self.board.note_run(live)
            for attempt in attempts:
                self.board.note_attempt(live, attempt)
        except (DBAPIError, UnavailableError):
            raise
        except Exception as error:
            self.orphans += [attempt.attempt_id for attempt in attempts if attempt.status.in_progress]
            self._fail(live, error)

    def take_outcome(self, outcome: Outcome) -> None:
        attempt_id = outcome.attempt_id
        if attempt_id not in self.board.busy:
            # The outcome of one of the server's attempts is kept for the server.
            stored = runs.find_attempt(self.connection, attempt_id) if self.board.local_only else None
            if stored is None or stored.status.final:
                self.reported.append(attempt_id)
            return
        self.reported.append(attempt_id)
        live = self.board.owners[attempt_id]
        self.board.busy.remove(attempt_id)
        if outcome.output:
            self.outputs[attempt_id] = outcome.output
        with self.deciding(live) as progress:
            progress.process_ended(live.attempts[attempt_id], outcome)
        self.follow_changes()

    def fire_timers(self) -> None:
        """Those that are set meanwhile wait for the next batch, so that endless retries cannot hold up a commit."""
        board = self.board
        self.follow_changes()
        for some_id in board.timers.take_due(self.step.now):
            live = board.runs.get(some_id) or board.owners.get(some_id)
            if live is None or live.run.status.final:
                continue
            with self.deciding(live) as progress:
                if some_id != live.run.run_id:
                    progress.time_came(live.attempts[some_id])
                elif live.run.status.life_cycle is LifeCycle.QUEUED:
                    abandon(live, self.step, waited_too_long(live.run.status))
                else:
                    progress.stop_run(states.TIMED_OUT)
        self.follow_changes()

    def fill_slots(self) -> None:
        while waiting := self.board.next_for_a_slot():
            live, attempt = waiting
            with self.deciding(live) as progress:
                progress.start(attempt)
            self.follow_changes()

    def start_job(self, command: StartRun, caller: tuple[Run, Attempt] | None = None) -> Run:
        job = jobs.load_job(self.connection, command.job_id)
        if not command.local:
            principals.check_can_act(self.connection, job.run_as)
        snapshot = command.snapshot or job.snapshot
        plan = self.plan_of(snapshot)
        selection.check_start(plan, command.overrides, command.only, resolved=caller is not None)
        rehearsal.check_rehearsal(plan, command.only, command.values, command.failing)
        run_id = self.step.new_id()
        run = Run(
            run_id=run_id,
            job_id=job.job_id,
            name=plan.name,
            run_type=RunType.JOB_RUN,
            trigger=Trigger(command.trigger),
            creator=command.creator,
            run_as=job.run_as,
            local=command.local,
            rounds=[Round(0, run_id, snapshot, command.overrides, self.step.now, states.RUNNING)],
            only=command.only,
            serverless_retry=command.serverless_retry,
            skip_unsupported=command.skip_unsupported,
            failing=command.failing,
            origin=command.origin,
            cause=command.cause,
            parent_attempt_id=caller[1].attempt_id if caller else None,
            calling_jobs=[*caller[0].calling_jobs, caller[0].job_id] if caller else [],
        )
        may_queue = plan.queues if command.queue is None else command.queue
        self.start(LiveRun.of(run, plan), may_queue=may_queue, values=command.values)
        return run

    def submit(self, command: SubmitRun, cause: Json | None = None) -> Run:
        connection, plan = self.connection, plan_job(command.settings)
        selection.check_start(plan, {}, [])
        job_id = None
        if command.run_type == RunType.SUBMIT_RUN:
            job_id = jobs.new_job_id(connection)
            permissions.grant(connection, Guarded.JOB, job_id, command.levels)
        run_id = self.step.new_id()
        original = Round(0, run_id, jobs.save_snapshot(connection, plan.settings), {}, self.step.now, states.RUNNING)
        run = Run(
            run_id=run_id,
            job_id=job_id,
            name=plan.name,
            run_type=RunType(command.run_type),
            creator=command.creator,
            run_as=command.run_as,
            local=command.local,
            rounds=[original],
            serverless_retry=command.serverless_retry,
            skip_unsupported=command.skip_unsupported,
            cause=cause,
        )
        self.start(LiveRun.of(run, plan), may_queue=plan.queues)
        return run

    def start(self, live: LiveRun, *, may_queue: bool, values: Json | None = None) -> None:
        only = live.run.only
        verdict = self.verdict(live, may_queue=may_queue)
        self.begin(live, verdict, selection.partial_run(live.plan, only), selection.named_in(only), values)

    def verdict(self, live: LiveRun, *, may_queue: bool) -> Status:
        return self._refresh_gate(live).decide(may_queue=may_queue, crowding=self.board.crowding(live))

    def begin(
        self, live: LiveRun, verdict: Status, chosen: set[str], forced: set[str], values: Json | None = None
    ) -> None:
        self.step.set_run(live, verdict)
        if not verdict.final:
            with self.deciding(live) as progress:
                progress.prepare(chosen, forced)
                rehearsal.stand_in(live, values or {})
                if verdict.in_progress:
                    progress.admit()
        # At once, because the next decision of the gate has to count this run.
        self.board.note_run(live)

    def follow_job(self, job_id: int) -> None:
        """Brings a job's active runs in line with its row: its limit and its timeout, or that it is gone."""
        active = self.active_runs(job_id)
        if not active or active[0].run.run_type is not RunType.JOB_RUN:
            return
        if jobs.find_job(self.connection, job_id):
            self._refresh_gate(active[0])
        else:
            self.cancel_runs(active)

    def active_runs(self, job_id: int) -> list[LiveRun]:
        gate = self.board.gates.get(job_id)
        return [self.board.runs[run_id] for run_id in (*gate.queued, *gate.admitted)] if gate else []

    def cancel_runs(self, active: list[LiveRun]) -> None:
        for live in active:
            with self.deciding(live) as progress:
                progress.stop_run(states.CANCELED)

    def _refresh_gate(self, live: LiveRun) -> Gate:
        """Brings the gate of the run's job up to the job's current settings."""
        board, run = self.board, live.run
        job = jobs.find_job(self.connection, run.job_id) if run.job_id else None
        plan = self.plan_of(job.snapshot) if job else live.plan
        gate = board.gates.setdefault(gate_key(run), Gate(plan.max_concurrent_runs, plan.timeout_ms))
        if (gate.limit, gate.timeout_ms) != (plan.max_concurrent_runs, plan.timeout_ms):
            gate.limit, gate.timeout_ms = plan.max_concurrent_runs, plan.timeout_ms
            self.step.unseen.extend((board.runs[run_id], None) for run_id in (*gate.admitted, *gate.queued))
        return gate

    def follow_changes(self) -> None:
        self._follow_unseen()
        while queued := self.board.next_to_admit():
            with self.deciding(queued) as progress:
                progress.admit()
            self._follow_unseen()

    def _follow_unseen(self) -> None:
        unseen = self.step.unseen
        while unseen:
            live, attempt = unseen.popleft()
            if attempt is None:
                self._follow_run(live)
                continue
            if attempt.status.final and attempt.attempt_id in self.board.busy:
                self.orphans.append(attempt.attempt_id)
            self.board.note_attempt(live, attempt)
            if attempt.child_run_id or attempt.status.in_progress:
                self._follow_run_job(live, attempt)

    def _follow_run(self, live: LiveRun) -> None:
        board, run = self.board, live.run
        board.note_run(live)
        if run.status.final:
            self.ended_runs[run.run_id] = run
        parent = board.owners.get(run.parent_attempt_id or 0)
        if run.status.final and parent and run.parent_attempt_id:
            caller = parent.attempts[run.parent_attempt_id]
            if caller.status.in_progress:
                with self.deciding(parent) as progress:
                    progress.child_ended(caller, run)

    def _follow_run_job(self, live: LiveRun, attempt: Attempt) -> None:
        if attempt.child_run_id:
            child = self.board.runs.get(attempt.child_run_id)
            if child and attempt.status.life_cycle is not LifeCycle.RUNNING:
                with self.deciding(child) as progress:
                    progress.stop_run(states.CANCELED)
        elif (task := live.plan.task(attempt.task_key)).kind == RUN_JOB:
            with self.deciding(live) as progress:
                if refusal := self._start_child(live.run, attempt, task.body["job_id"]):
                    progress.work_ended(attempt, refusal)

    def _start_child(self, parent: Run, attempt: Attempt, job_id: int) -> Status | None:
        if attempt.status.life_cycle is LifeCycle.TERMINATING:
            return attempt.status.arrived()
        if not self._may_run(parent, job_id):
            refusal = f"User {parent.run_as} does not have Manage Run or Owner or Admin permissions on job {job_id}"
            return states.errored(Code.UNAUTHORIZED_ERROR, refusal)
        if jobs.find_job(self.connection, job_id) is None:
            return states.errored(Code.RESOURCE_NOT_FOUND, f"Job {job_id} does not exist.")
        if fault := run_job_refusal(parent, job_id):
            return states.errored(Code.INVALID_RUN_CONFIGURATION, fault)
        command = StartRun(
            job_id,
            None,
            parent.run_as,
            parent.local,
            overrides=attempt.resolved or {},
            serverless_retry=parent.serverless_retry,
            skip_unsupported=parent.skip_unsupported,
            origin=parent.origin,
            trigger=Trigger.RUN_JOB_TASK,
        )
        try:
            attempt.child_run_id = self.start_job(command, (parent, attempt)).run_id
        except InvalidParameterError as error:
            return states.errored(Code.INVALID_RUN_CONFIGURATION, str(error))
        except InvalidStateError as error:
            return states.errored(Code.UNAUTHORIZED_ERROR, str(error))
        return None

    def _may_run(self, parent: Run, job_id: int) -> bool:
        if parent.local:
            return True
        caller = principals.as_caller(self.connection, principals.find(self.connection, parent.run_as))
        return caller is not None and permissions.allows(self.connection, caller, Guarded.JOB, "CAN_MANAGE_RUN", job_id)

    @contextmanager
    def deciding(self, live: LiveRun) -> Iterator[Progress]:
        """A run whose decision raises fails alone."""
        try:
            yield Progress(live, self.step)
        except (DBAPIError, UnavailableError):
            raise
        except Exception as error:
            self._fail(live, error)

    def _fail(self, live: LiveRun, error: Exception) -> None:
        _log.error("run_abandoned", exc_info=error, extra={"run_id": live.run.run_id})
        abandon(
            live, self.step, states.errored(Code.INTERNAL_ERROR, f"Headrace could not go on with this run: {error!r}")
        )
