"""Streaming backlog rules: under the virtual clock, and from real tasks."""

import pytest
from sqlalchemy import select

from headrace.model.errors import InvalidParameterError, UnauthenticatedError
from headrace.model.home import Home
from headrace.service.authentication import attempt_token
from headrace.service.backlog import report_backlog
from headrace.service.runs import start_run
from headrace.store import deliveries, runs, tables
from headrace.store.opening import open_database
from tests.support.jobs import for_each, job, task
from tests.support.world import HANG, START

RECORDS = "STREAMING_BACKLOG_RECORDS"
WATCHED = {
    "health": {"rules": [{"metric": RECORDS, "op": "GREATER_THAN", "value": 100}]},
    "email_notifications": {"on_streaming_backlog_exceeded": ["ops@example.com"]},
}
MINUTE = 60_000


def start(world, settings):
    world.acts = {"a": HANG, "b": HANG}
    return start_run(world.backend, world.deploy(settings), overrides={})


def report(world, value, key="a", metric=RECORDS):
    attempt_id = world.launched(key)[-1].attempt_id
    report_backlog(world.backend, attempt_token(world.database.workspace, attempt_id), attempt_id, metric, value)


def each_minute(world, values, keys="a"):
    for value in values:
        world.advance(MINUTE)
        for key in keys:
            report(world, value, key)


def outbox(database, run_id):
    with database.read() as connection:
        return deliveries.of_run(connection, run_id)


def alerts(world, run_id):
    """The minute and the average of each."""
    return [((each.due_time - START) // MINUTE, each.facts["value"]) for each in outbox(world.database, run_id)]


def kept(world):
    with world.database.read() as connection:
        return connection.execute(select(tables.backlogs)).all()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100] * 15, []),
        ([101] * 15, [(10, 101)]),
        ([900] + [0] * 10 + [900], []),
        ([0] * 20 + [400] * 3, [(23, 120)]),
        ([200] * 70, [(6, 120), (36, 200), (66, 200)]),
        ([200] * 20 + [0] * 30 + [2000], [(6, 120), (51, 200)]),
    ],
    ids=["at the threshold", "just over", "spikes", "a rise", "repeats", "recovers"],
)
def test_a_rule_compares_the_average_of_ten_minutes(world, values, expected):
    run_id = start(world, job(task("a", **WATCHED)))
    each_minute(world, values)
    assert alerts(world, run_id) == expected


def test_a_report_after_a_silence_stands_for_it(world):
    run_id = start(world, job(task("a", **WATCHED)))
    world.advance(120 * MINUTE)
    assert alerts(world, run_id) == []
    report(world, 150)
    assert alerts(world, run_id) == [(120, 150)]


def test_a_jobs_rule_tells_once_for_all_its_tasks_and_a_restart_forgets_nothing(world):
    run_id = start(world, job(task("a"), for_each("loop", "[1]", task("b", **WATCHED)), **WATCHED))
    for _ in range(2):
        each_minute(world, [200] * 4, "ab")
        world.restart()
    assert alerts(world, run_id) == [(6, 120)] * 2
    assert [each.attempt_id for each in outbox(world.database, run_id)] == [None, world.launched("b")[0].attempt_id]


def test_what_is_kept_is_bounded_and_goes_with_the_run(world):
    run_id = start(world, job(task("a", **WATCHED)))
    for _ in range(300):
        world.clock.now += 4_000
        report(world, 7)
    (row,) = kept(world)
    assert len(row.spans) <= 76
    world.clock.now += 999
    report(world, 10**9)
    assert kept(world) == [row]
    world.cancel(run_id)
    world.advance()
    with world.database.write() as connection:
        runs.delete_run(connection, runs.load_run(connection, run_id))
    assert kept(world) == []


def test_nothing_is_kept_of_another_metric_or_of_a_local_run(world):
    start(world, job(task("a", **WATCHED)))
    world.start(job(task("b", **WATCHED)))
    world.advance(MINUTE)
    report(world, 10**9, metric="STREAMING_BACKLOG_FILES")
    report(world, 10**9, "b")
    assert kept(world) == []


def test_the_alert_commits_with_the_state_or_not_at_all(world, monkeypatch):
    run_id = start(world, job(task("a", **WATCHED)))
    with monkeypatch.context() as patch:
        patch.setattr(deliveries, "insert", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            each_minute(world, [2000])
    each_minute(world, [2000])
    assert alerts(world, run_id) == [(2, 400)]


def test_refusals(world):
    run_id = start(world, job(task("a", **WATCHED), task("b")))
    for value, metric in ((-1, RECORDS), (float("nan"), RECORDS), (1, "RUN_DURATION_SECONDS")):
        with pytest.raises(InvalidParameterError):
            report(world, value, metric=metric)
    token = attempt_token(world.database.workspace, world.launched("b")[0].attempt_id)
    with pytest.raises(UnauthenticatedError):
        report_backlog(world.backend, token, world.launched("a")[0].attempt_id, RECORDS, 1)
    world.cancel(run_id)
    world.advance()
    with pytest.raises(UnauthenticatedError):
        report(world, 1)


def test_a_real_task_reports_and_outlives_bad_reports_and_a_missing_server(own_server):
    server = own_server.start()
    reported, go_on, done = (server.project.pipe(name) for name in ("reported", "go_on", "done"))
    code = f"""
        for _ in range(2):
            dbutils.jobs.taskValues.set("headrace.STREAMING_BACKLOG_ROWS", 5)
        dbutils.jobs.taskValues.set("headrace.STREAMING_BACKLOG_FILES", "many")
        dbutils.jobs.taskValues.set("headrace.STREAMING_BACKLOG_BYTES", object())
        dbutils.jobs.taskValues.set("headrace.{RECORDS}", 10**12)
        import threading
        for thread in threading.enumerate():
            if thread.name == "backlog":
                thread.join()
        open({str(reported)!r}, "w").close()
        open({str(go_on)!r}).read()
        for _ in range(1000):
            dbutils.jobs.taskValues.set("headrace.{RECORDS}", 1)
        open({str(done)!r}, "w").close()
    """
    run_id = server.post("run-now", job_id=server.create(server.script("a", code, **WATCHED)))["run_id"]
    reported.read_text()
    server.stop()
    go_on.write_text("")
    done.read_text()
    run = server.start().finished(run_id)
    assert run["state"]["result_state"] == "SUCCESS"
    logs = server.output(run["tasks"][0])["logs"]
    assert logs.count("Headrace did not take the report") == 3
    assert "must be one of STREAMING_BACKLOG_BYTES" in logs
    database = open_database(Home(server.home))
    (alert,) = outbox(database, run_id)
    database.close()
    assert alert.event == "on_streaming_backlog_exceeded"
    assert (alert.facts["metric"], alert.facts["threshold"]) == (RECORDS, 100)
    assert alert.facts["value"] > 100
