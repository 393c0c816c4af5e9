import pytest
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from headrace.executors.scripted import Act
from headrace.store import jobs, runs, tables
from tests.support.databases import on_both
from tests.support.jobs import condition, for_each, job, query, run_job, task
from tests.support.world import FAIL, HANG, all_runs

pytestmark = on_both


def ids_in(history):
    return [each.round_id for each in history.run.rounds] + [each.attempt_id for each in history.attempts]


def test_ids_are_never_reused_even_after_a_delete_and_a_restart(world):
    world.acts["a"] = FAIL
    saved = world.save(job(task("a", max_retries=1), task("b")))
    first = world.repair(world.run(saved))
    with world.database.write() as connection:
        runs.delete_run(connection, first.run)
    world.restart()
    ids = ids_in(first) + ids_in(world.run(saved))
    assert len(set(ids)) == len(ids) == 11


def test_a_jobs_id_is_not_reused(world):
    first = world.save(job(task("a")))
    with world.database.write() as connection:
        connection.execute(tables.jobs.delete())
    assert world.save(job(task("a"))).job_id != first.job_id


def test_what_is_loaded_equals_what_was_decided(world):
    decided_runs, decided_attempts = {}, {}
    world.engine.listeners += [lambda step: decided_runs.update(step.runs)]
    world.engine.listeners += [lambda step: decided_attempts.update(step.attempts)]
    table = {"columns": ["č"], "rows": [[None]], "truncated": False}
    world.acts = {"each": [FAIL, Act(values={"k": [1.5, None, "東"]})], "q": Act(table=table)}
    tasks = [
        for_each("loop", '[{"a": 1}]', task("each")),
        condition("if", "1", "EQUAL_TO", "1"),
        run_job("call", world.save(job(query("q"))).job_id),
    ]
    first = world.run(job(*tasks), parameters={"p": "ž"}, only=["loop", "if", "call"], origin={"root": "/b"})
    world.repair(first, parameters={"p": "2"})

    with world.database.read() as connection:
        assert {run.run_id: run for run in all_runs(connection)} == decided_runs
        stored = [each for run_id in decided_runs for each in runs.attempts_of(connection, run_id)]
    assert {each.attempt_id: each for each in stored} == decided_attempts
    assert (len(decided_runs), len(stored)) == (2, 7)


def test_deleting_a_run_removes_all_of_it_and_keeps_settings_that_are_in_use(world):
    world.acts["a"] = FAIL
    saved = world.save(job(task("a"), task("b")))
    history = world.run(saved)
    edited = world.save(job(task("a"), task("b"), name="edited"), saved)
    run = world.repair(history).run
    with world.database.write() as connection:
        runs.delete_run(connection, run)
        for table in (tables.runs, tables.rounds, tables.attempts, tables.outputs):
            assert connection.scalar(select(func.count()).select_from(table)) == 0
        assert connection.scalars(select(tables.snapshots.c.digest)).all() == [edited.snapshot]
        assert jobs.load_snapshot(connection, edited.snapshot)["name"] == "edited"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE attempts SET end_time = 5 WHERE result IS NULL",
        "UPDATE rounds SET result = 'SUCCESS' WHERE result IS NULL",
        "UPDATE rounds SET result = NULL, end_time = 0",
        "DELETE FROM snapshots",
    ],
)
def test_the_schema_refuses_impossible_rows(world, statement):
    world.acts["a"] = [FAIL, HANG]
    world.repair(world.run(job(task("a"), task("b"))))
    with pytest.raises(IntegrityError), world.database.write() as connection:
        connection.exec_driver_sql(statement)
