"""The real engine over random jobs, failures, cancels, repairs, failed commits and restarts.

Replay one seed with `pytest tests/engine/test_simulation.py -k 'seed-17]'`; try more with HEADRACE_TEST_SEEDS=5000.
"""

import json
import logging
import os
import random
from collections import Counter
from dataclasses import replace

import pytest

from headrace.engine.commands import RepairRun
from headrace.executors.scripted import Act
from headrace.model import states
from headrace.model.errors import InvalidParameterError, InvalidStateError, UnavailableError
from headrace.model.states import LifeCycle, Result
from headrace.model.work import Ending
from headrace.rules.live_run import LiveRun
from headrace.service.runs import find_run
from headrace.store import runs
from tests.support.databases import USUAL
from tests.support.jobs import condition, for_each, job, on, run_job, task
from tests.support.postgres import needs_postgres
from tests.support.world import World, all_runs

RUN_IFS = ["ALL_SUCCESS"] * 4 + ["AT_LEAST_ONE_SUCCESS", "NONE_FAILED", "ALL_DONE", "AT_LEAST_ONE_FAILED", "ALL_FAILED"]
DISTURBANCES = {"tick": 60, "start": 10, "cancel": 6, "repair": 10, "restart": 6, "fail_commit": 4, "die": 4}


def random_work(rng, key, job_ids, after=()):
    retries = {
        "max_retries": rng.choice([0, 0, 1, 2]),
        "min_retry_interval_millis": rng.choice([0, 3000]),
        "retry_on_timeout": rng.random() < 0.5,
        "timeout_seconds": rng.choice([0, 0, 4]),
    }
    if job_ids and rng.random() < 0.25:
        return run_job(key, rng.choice(job_ids), *after, **retries)
    return task(key, *after, **retries | ({"max_retries": -1} if rng.random() < 0.1 else {}))


def random_job(rng, job_ids):
    tasks = []
    for index in range(rng.randint(1, 8)):
        key, parents = f"t{index}", rng.sample(tasks, min(len(tasks), rng.randint(0, 3)))
        after = [
            on(each["task_key"], rng.choice(["true", "false"])) if "condition_task" in each else each["task_key"]
            for each in parents
        ]
        kind = rng.random()
        if kind < 0.15:
            left = f"{{{{tasks.{parents[0]['task_key']}.values.n}}}}" if parents else "1"
            made = condition(key, left, "GREATER_THAN", "0", *after)
        elif kind < 0.35:
            inputs, nested = json.dumps(list(range(rng.randint(0, 4)))), random_work(rng, f"{key}_each", job_ids)
            made = for_each(
                key, inputs, nested, *after, concurrency=rng.randint(1, 3), timeout_seconds=rng.choice([0, 9])
            )
        else:
            made = random_work(rng, key, job_ids, after)
        tasks.append(made | {"run_if": rng.choice(RUN_IFS), "disabled": rng.random() < 0.06})
    rng.shuffle(tasks)
    return job(
        *tasks,
        timeout_seconds=rng.choice([0, 0, 0, 15]),
        max_concurrent_runs=rng.randint(1, 2),
        queue={"enabled": rng.random() < 0.8},
    )


class Simulation(World):
    def __init__(self, folder, seed):
        self.rng = random.Random(seed)
        self.run_ids = set()
        self.ended = {}
        self.changed = False
        super().__init__(folder, slots=self.rng.choice([1, 2, 8]))
        self.jobs = {}
        for _ in range(3):
            settings = random_job(self.rng, [each.job_id for each in self.jobs])
            self.jobs[self.save(settings)] = settings

    def restart(self):
        super().restart()
        self.engine.listeners.append(self.note_commit)

    def note_commit(self, step):
        self.run_ids |= step.runs.keys()
        self.changed = True

    def act(self, launch):
        assert all(launch.attempt_id != each.attempt_id for each in self.launches), "started twice"
        self.launches.append(launch)
        self.check_launch(launch)
        ending = self.rng.choices([Ending.SUCCEEDED, Ending.FAILED, Ending.LOST], [70, 25, 5])[0]
        hangs = launch.deadline and self.rng.random() < 0.1
        return Act(ending, None if hangs else self.rng.choice([0, 10, 1000, 5000]), {"n": self.rng.randint(0, 1)})

    def check_launch(self, launch):
        """Against the store, which shows too that the launch was committed first."""
        history = self.history(launch.run_id)
        (attempt,) = (each for each in history.attempts if each.attempt_id == launch.attempt_id)
        assert attempt.status == states.RUNNING
        outer = history.plan.outer_key(launch.task_key)
        assert all(history.latest[parent].status.final for parent in history.plan.parents[outer])
        if attempt.iteration is not None:
            busy = sum(each.status.in_progress for each in history.attempts if each.task_key == launch.task_key)
            assert busy <= history.plan.tasks[outer].body["concurrency"]

    def disturb(self):
        rng = self.rng
        choice = rng.choices(list(DISTURBANCES), DISTURBANCES.values())[0]
        active = sorted([*self.engine.board.runs, *self.engine.board.owners]) if self.engine.board else []
        if choice == "start":
            saved, settings = rng.choice(list(self.jobs.items()))
            key = rng.choice(settings["tasks"])["task_key"]
            self.start(saved, only=rng.choice([[], [], [], [key], [f"+{key}"], [f"{key}+"]]))
        elif choice == "cancel" and active:
            self.cancel(rng.choice(active))
        elif choice == "repair" and self.run_ids:
            self.try_repair(rng.choice(sorted(self.run_ids)))
        elif choice == "restart":
            self.clock.now += rng.choice([0, 500, 20_000])
            self.executor.end_what_is_due()
            self.restart()
        elif choice == "fail_commit" and self.next_due():
            self.fail_one_commit()
        elif choice == "die" and self.next_due():
            self.die_between_commit_and_act()
        elif self.next_due():
            self.tick()

    def try_repair(self, run_id):
        before = self.history(run_id)
        chosen = {"all_failed": True}
        if self.rng.random() < 0.3:
            chosen = {"tasks": [self.rng.choice(list(before.plan.tasks))]}
        try:
            self.ask(RepairRun(run_id, before.run.current.snapshot, **chosen, dependents=self.rng.random() < 0.7))
        except (InvalidParameterError, InvalidStateError):
            assert len(find_run(self.backend, run_id).rounds) == len(before.run.rounds)

    def fail_one_commit(self):
        def full_disk(*args, **options):
            save(*args, **options)
            raise UnavailableError("disk full")

        save = runs.save
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(runs, "save", full_disk)
            self.tick()

    def die_between_commit_and_act(self):
        with pytest.MonkeyPatch.context() as patch:
            for order in ("start", "stop", "release"):
                patch.setattr(self.executor, order, lambda *_, **__: None)
            self.tick()
        self.restart()

    def check(self):
        if not self.changed:
            return
        self.changed = False
        with self.database.read() as connection:
            active = runs.active_runs(connection)
            stored = {run.run_id: runs.attempts_of(connection, run.run_id) for run in active}
        assert len(self.executor.running) <= self.slots
        admitted = Counter(run.job_id for run in active if run.status.in_progress)
        queued = {run.job_id for run in active if not run.status.in_progress}
        for saved, settings in self.jobs.items():
            room = settings["max_concurrent_runs"] - admitted[saved.job_id]
            assert room == 0 if saved.job_id in queued else room >= 0
        everything = [attempt for attempts in stored.values() for attempt in attempts]
        for attempt in everything:
            if attempt.status.final:
                assert self.ended.setdefault(attempt.attempt_id, attempt) == attempt, "a final attempt changed"
        check_that_stops_spread(active, everything)
        board = self.engine.board
        if board is None:
            return
        assert stored.keys() == board.runs.keys()
        for run in active:
            live = board.runs[run.run_id]
            assert LiveRun.of(run, live.plan, stored[run.run_id]) == live
        if any(attempt.status == states.WAITING_FOR_SLOT for attempt in everything):
            assert len(board.busy) == self.slots, "a slot is idle"

    def check_that_a_restart_rebuilds_the_board(self):
        self.engine.turn()
        before = self.engine.board
        self.restart()
        after = self.engine._load()
        for part in ("runs", "owners", "gates", "busy"):
            assert getattr(after, part) == getattr(before, part), part
        assert after.timers.due == before.timers.due


def check_that_stops_spread(active, attempts):
    """From a run to its attempts, from a For each to its iterations, and from a Run Job task to its child."""
    going_on = {run.run_id for run in active if run.status.life_cycle is not LifeCycle.TERMINATING}
    going_on |= {
        each.attempt_id
        for each in attempts
        if not each.status.final and each.status.life_cycle is not LifeCycle.TERMINATING
    }
    for attempt in attempts:
        if attempt.attempt_id in going_on:
            assert going_on >= {attempt.run_id, attempt.loop_attempt_id or attempt.run_id}
        elif not attempt.status.final:
            assert attempt.child_run_id not in going_on


def check_finished(history, launched):
    assert history.run.status.final
    assert "could not go on" not in history.run.status.message
    previous = {}
    for attempt in history.attempts:
        assert attempt.status.final
        task = history.task_of(attempt)
        allowed = task.settings.get("max_retries", 0)
        assert allowed == -1 or attempt.retry <= allowed
        if attempt.status.succeeded and task.needs_process:
            assert attempt.attempt_id in launched, "success for work that did not run"
        if attempt.status.succeeded and task.nested:
            iterations = history.standing_iterations(attempt)
            assert [each.status.succeeded for each in iterations] == [True] * len(json.loads(task.body["inputs"]))
        if attempt.status.life_cycle is LifeCycle.SKIPPED:
            assert attempt.attempt_id not in launched
        if attempt.retry and attempt.resolved is not None:
            failed = previous[attempt.task_key, attempt.iteration]
            assert failed.status.failed
            assert attempt.start_time >= failed.start_time + task.settings["min_retry_interval_millis"]
        previous[attempt.task_key, attempt.iteration] = attempt
        if attempt.resolved is not None:
            parents = history.plan.parents[history.plan.outer_key(attempt.task_key)]
            above = [each for each in history.attempts if each.task_key in parents and each.round <= attempt.round]
            assert all(each.end_time <= attempt.start_time for each in above)
    if history.run.status.result is Result.SUCCESS:
        assert not any(attempt.status.unsuccessful for attempt in history.latest.values())


SEEDS = [
    *(pytest.param(USUAL, seed, id=f"seed-{seed}") for seed in range(int(os.environ.get("HEADRACE_TEST_SEEDS", "30")))),
    *(pytest.param("postgres", seed, id=f"postgres-{seed}", marks=needs_postgres) for seed in range(3)),
]


@pytest.mark.parametrize(("database_kind", "seed"), SEEDS)
def test_simulation(tmp_path, seed, caplog):
    world = Simulation(tmp_path, seed)
    for step in range(120):
        world.disturb()
        world.check()
        if step % 20 == 19:
            world.check_that_a_restart_rebuilds_the_board()
    world.advance()
    world.check()

    launched = {launch.attempt_id for launch in world.launches}
    with world.database.read() as connection:
        everything = all_runs(connection)
    assert everything
    for run in everything:
        check_finished(world.history(run.run_id), launched)
    board = world.engine.board
    assert not any((board.runs, board.owners, board.gates, board.busy, board.timers.due))
    assert not world.executor.running
    assert not world.executor.unreleased
    # The engine outlives whatever is raised inside it, and that includes the checks made at each launch.
    raised = [record.exc_info[1] for record in caplog.records if record.levelno >= logging.ERROR]
    assert [error for error in raised if str(error) != "disk full"] == []


def test_a_seed_replays_exactly(tmp_path):
    def replay(folder):
        world = Simulation(folder, seed=7)
        for _ in range(100):
            world.disturb()
            world.check()
        return [replace(launch, workspace_id=0) for launch in world.launches]

    first = replay(tmp_path / "first")
    assert len(first) > 10
    assert replay(tmp_path / "second") == first
