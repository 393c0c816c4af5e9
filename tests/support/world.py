"""The real engine and store, under a virtual clock with the scripted executor."""

from dataclasses import replace

from headrace.engine.board import Capacity
from headrace.engine.commands import Cancel, RepairRun, StartRun
from headrace.engine.loop import Engine
from headrace.executors.scripted import Act, ScriptedExecutor
from headrace.lakehouse.catalog import Catalog
from headrace.model.clock import VirtualClock
from headrace.model.home import Home
from headrace.model.limits import Quotas
from headrace.model.records import Job
from headrace.model.work import Ending
from headrace.rules.job_edits import checked
from headrace.rules.validation import find_problems
from headrace.service import jobs as service
from headrace.service.authentication import local_caller
from headrace.service.backend import Backend
from headrace.service.runs import history_of
from headrace.store import jobs, triggers
from headrace.store.opening import open_database
from headrace.store.pages import EVERY_ROW
from headrace.store.run_search import RunFilter, list_runs
from tests.support import databases

# Sunday 9 August 2026, 07:05 UTC.
START = 1_786_259_100_000
FAIL = Act(Ending.FAILED, error="ValueError: no")
HANG = Act(duration_ms=None)


class World:
    def __init__(self, folder, slots=100):
        home = Home(folder)
        home.create()
        self.database = open_database(home, databases.new_url())
        self.clock = VirtualClock(START)
        self.slots = slots
        self.quotas = Quotas()
        self.local_only = False
        self.acts = {}
        """By task key: an act, a list of them (the last repeats), or a function of the launch."""
        self.launches = []
        self.executor = ScriptedExecutor(self.clock, self.act)
        self.backend = Backend(
            home,
            self.database,
            Catalog(self.database, home),
            self.ask,
            self.clock,
            "http://here",
            caller=local_caller("ann"),
        )
        self.restart()

    def act(self, launch):
        self.launches.append(launch)
        act = self.acts.get(launch.task_key, Act())
        if isinstance(act, list):
            return act.pop(0) if len(act) > 1 else act[0]
        return act(launch) if callable(act) else act

    def restart(self):
        self.engine = Engine(
            self.database,
            self.executor,
            self.clock,
            Capacity(self.slots, self.quotas, self.local_only),
            url="http://here",
        )

    def ask(self, command):
        reply = self.engine.submit(command)
        while not reply.done():
            self.engine.turn()
        return reply.result()

    def save(self, settings, replacing=None):
        assert find_problems(settings) == []
        with self.database.write() as connection:
            snapshot = jobs.save_snapshot(connection, settings)
            if replacing:
                saved = replace(replacing, snapshot=snapshot)
                jobs.update_job(connection, saved, self.clock())
            else:
                saved = Job(
                    jobs.new_job_id(connection), settings["name"], snapshot, "ann", "ann", self.clock(), local=True
                )
                jobs.insert_job(connection, saved)
        return saved

    def deploy(self, settings):
        """As the server's job, whose triggers fire. Gives its id."""
        return service.create_job(self.backend, settings)

    def deploy_unchecked(self, settings):
        """Past the checks that what its triggers watch exists."""
        job_id = self.deploy({"name": settings["name"]})
        with self.database.write() as connection:
            snapshot = jobs.save_snapshot(connection, checked(settings))
            jobs.update_job(connection, replace(jobs.load_job(connection, job_id), snapshot=snapshot), self.clock())
            triggers.follow_settings(connection, job_id, settings, self.clock())
        return job_id

    def edit(self, job_id, **changes):
        service.update_job(self.backend, job_id, changes, [])

    def triggers(self, job_id):
        with self.database.read() as connection:
            return triggers.of_job(connection, job_id)

    def notice(self, job_id, note, *arguments):
        """As a watcher does, for the job's first trigger."""
        with self.database.write() as connection:
            trigger = triggers.of_job(connection, job_id)[0]
            note(trigger, *arguments, self.clock())
            triggers.save(connection, trigger)
        self.engine.ring()

    def runs_of(self, job_id):
        """Oldest first."""
        with self.database.read() as connection:
            return [run for run in reversed(all_runs(connection)) if run.job_id == job_id]

    def start(self, job, *, parameters=None, overrides=None, **options):
        job = self.save(job) if isinstance(job, dict) else job
        overrides = {"job_parameters": parameters} if parameters else overrides or {}
        return self.ask(StartRun(job.job_id, job.snapshot, "ann", local=True, overrides=overrides, **options))

    def run(self, job, **options):
        run_id = self.start(job, **options)
        self.advance()
        return self.history(run_id)

    def start_repair(self, run_id, *, parameters=None, **options):
        options = options or {"all_failed": True, "dependents": True}
        overrides = {"job_parameters": parameters} if parameters else {}
        return self.ask(
            RepairRun(run_id, None, self.history(run_id).run.latest_repair_id, overrides=overrides, **options)
        )

    def repair(self, history, **options):
        self.start_repair(history.run.run_id, **options)
        self.advance()
        return self.history(history.run.run_id)

    def cancel(self, some_id):
        self.ask(Cancel(some_id))

    def next_due(self):
        return min((due for due in (self.engine.next_due(), self.executor.next_due()) if due is not None), default=None)

    def tick(self):
        self.clock.now = max(self.clock.now, self.next_due())
        self.executor.end_what_is_due()
        self.engine.turn()

    def advance(self, milliseconds=None):
        """By this much, or until nothing more can happen."""
        until = float("inf") if milliseconds is None else self.clock.now + milliseconds
        for _ in range(100_000):
            due = self.next_due()
            if due is None or due > until:
                self.clock.now = self.clock.now if milliseconds is None else until
                return
            self.tick()
        raise AssertionError("The engine never came to rest.")

    def history(self, run_id):
        return history_of(self.backend, run_id)

    def launched(self, key):
        return [launch for launch in self.launches if launch.task_key == key]


def all_runs(connection):
    return list_runs(connection, local_caller("ann"), EVERY_ROW, RunFilter())


def results(history):
    return {key: attempt.status.result or attempt.status.life_cycle for key, attempt in history.latest.items()}


def attempts(history, key):
    return [attempt for attempt in history.attempts if attempt.task_key == key]


def outcomes(history, key):
    """The result of each attempt of a task, oldest first."""
    return [attempt.status.result for attempt in attempts(history, key)]
