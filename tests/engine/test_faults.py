"""One run's or command's fault harms no other, and a failed commit loses nothing."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from headrace.engine import loop
from headrace.engine.commands import StartRun, encode
from headrace.executors.scripted import Act
from headrace.model.errors import UnavailableError
from headrace.model.work import Ending
from headrace.rules import progress
from headrace.store import inbox, tables
from tests.support import databases
from tests.support.jobs import condition, job, run_job, task
from tests.support.world import HANG, outcomes, results

HEALTHY = job(task("x"), task("y", "x"))
REFUSALS = {
    "sqlite": (
        "CREATE TRIGGER no_room BEFORE UPDATE ON workspace BEGIN SELECT RAISE(ABORT, 'disk full'); END",
        "DROP TRIGGER no_room",
    ),
    "postgres": (
        "CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE ''disk full''; END' LANGUAGE plpgsql; "
        "CREATE TRIGGER no_room BEFORE UPDATE ON workspace EXECUTE FUNCTION no_room()",
        "DROP FUNCTION no_room CASCADE",
    ),
}


@contextmanager
def refusing_writes(world):
    """Ids are written last, so the whole batch has been decided and all but saved when this strikes."""
    begin, end = REFUSALS[databases.USUAL]
    databases.execute(world.backend.home.root, begin)
    yield
    databases.execute(world.backend.home.root, end)


def start_command(saved):
    return StartRun(saved.job_id, saved.snapshot, "ann", local=True)


def test_a_run_whose_decision_raises_fails_alone(world, monkeypatch):
    monkeypatch.setattr(progress.condition, "branch", lambda *_: 1 / 0)
    world.acts["busy"] = HANG
    child = world.save(job(task("busy")))
    broken = world.start(
        job(task("a"), task("busy"), run_job("call", child.job_id), condition("if", "1", "EQUAL_TO", "1", "a"))
    )
    healthy = world.start(HEALTHY)
    world.advance()

    history = world.history(broken)
    assert (history.run.status.result, history.run.status.code) == ("FAILED", "INTERNAL_ERROR")
    assert "ZeroDivisionError" in history.run.status.message
    assert results(history) == {"a": "SUCCESS", "busy": "FAILED", "call": "FAILED", "if": "FAILED"}
    assert world.history(history.latest["call"].child_run_id).run.status.result == "CANCELED"
    assert world.history(healthy).run.status.result == "SUCCESS"
    assert not world.executor.running
    assert not world.executor.unreleased


def test_an_attempt_whose_launch_cannot_be_made_fails_alone(world, monkeypatch):
    launch_of = loop.launch_of
    monkeypatch.setattr(
        loop, "launch_of", lambda live, each, site: 1 / 0 if each.task_key == "a" else launch_of(live, each, site)
    )
    broken = world.start(job(task("a")))
    assert world.run(HEALTHY).run.status.result == "SUCCESS"
    status = world.history(broken).run.status
    assert (status.result, status.code) == ("FAILED", "INTERNAL_ERROR")
    assert "ZeroDivisionError" in status.message


def test_a_stored_run_that_cannot_be_read_fails_alone(world):
    world.acts["a"] = HANG
    saved = world.save(job(task("a")))
    broken, healthy = world.start(saved), world.start(HEALTHY)
    with world.database.write() as connection:
        damaged = tables.snapshots.update().where(tables.snapshots.c.digest == saved.snapshot)
        connection.execute(damaged.values(settings={"tasks": [{}]}))
    world.restart()
    world.advance()
    with world.database.read() as connection:
        found = dict(connection.execute(select(tables.rounds.c.run_id, tables.rounds.c.code)).all())
    assert found == {broken: "INTERNAL_ERROR", healthy: "SUCCESS"}
    assert not world.executor.running


@pytest.mark.parametrize(
    "command",
    [{"name": "FromANewerRelease", "fields": {}}, encode(StartRun(None, "no such snapshot", "ann", local=True))],
)
def test_a_command_in_the_inbox_that_breaks_the_engine_is_answered_and_not_tried_again(world, command):
    def ask(ticket, document):
        with world.database.write() as connection:
            inbox.post(connection, ticket, document, world.clock())
        world.engine.ring()
        world.advance()
        with world.database.read() as connection:
            return inbox.reply_to(connection, ticket)

    assert "The engine failed" in ask("bad", command)["message"]
    assert world.history(ask("good", encode(start_command(world.save(HEALTHY))))["id"]).run.status.result == "SUCCESS"


def test_text_that_is_not_valid_unicode_breaks_no_commit(world):
    world.acts["a"] = Act(values={"k": "\udc80"})
    reader = task("b", "a", parameters={"x": "{{tasks.a.values.k}}"})
    world.acts["c"] = Act(Ending.NOT_FOUND, error="\udc80")
    assert results(world.run(job(task("a"), reader, task("c")))) == {"a": "SUCCESS", "b": "SUCCESS", "c": "FAILED"}


def test_a_command_whose_commit_fails_is_refused_and_starts_nothing(world):
    saved = world.save(HEALTHY)
    with refusing_writes(world), pytest.raises(UnavailableError, match="disk full"):
        world.start(saved)
    world.advance()
    assert not world.launches
    assert world.run(saved).run.status.result == "SUCCESS"


def test_an_outcome_whose_commit_fails_is_not_lost(world):
    world.acts["a"] = [Act(Ending.FAILED, 10), Act()]
    run_id = world.start(job(task("a", max_retries=1)))
    with refusing_writes(world):
        world.tick()
    assert len(world.launches) == 1
    assert outcomes(world.history(run_id), "a") == [None]
    world.advance()
    assert outcomes(world.history(run_id), "a") == ["FAILED", "SUCCESS"]
    assert len(world.launches) == 2


def test_the_loop_rests_and_logs_once_while_commits_keep_failing(world, monkeypatch, caplog):
    pauses = []
    monkeypatch.setattr(loop, "time", SimpleNamespace(sleep=lambda _: (pauses.append(True), world.engine.stop())))
    world.acts["a"] = [Act(Ending.FAILED, 10), Act()]
    run_id = world.start(job(task("a", max_retries=1)))
    with refusing_writes(world):
        world.tick()
        world.engine.run()
    world.advance()
    assert pauses == [True]
    assert caplog.messages == ["commit_failed", "commits_resumed"]
    assert outcomes(world.history(run_id), "a") == ["FAILED", "SUCCESS"]
