"""`/metrics`: its figures under the virtual clock, and its route on a real server."""

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event

from headrace.app.exposition import exposition
from headrace.app.metrics import Metrics
from headrace.executors.scripted import Act
from headrace.service.runs import start_run
from headrace.store import tables, workload
from tests.support.jobs import condition, job, task
from tests.support.servers import bearer, until
from tests.support.world import FAIL, HANG


def figures(text):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {" ".join([each.name.removeprefix("headrace_"), *each.labels.values()]): each.value for each in samples}


@pytest.fixture
def scrape(world):
    world.slots = 1
    world.restart()
    metrics = Metrics(world.engine)
    world.engine.listeners.append(metrics.note_commit)
    return lambda: figures(exposition(world.backend, metrics).decode())


def test_results_queues_and_delays(world, scrape):
    at_first = scrape()
    assert set(at_first.values()) == {0}
    world.acts = {"a": Act(duration_ms=2_000), "b": Act(FAIL.ending, 1_000)}
    tasks = task("a"), task("b"), task("c", "b"), condition("d", "1", "EQUAL_TO", "1")
    saved = world.save(job(*tasks, queue={"enabled": True}))
    world.start(saved), world.start(saved)
    assert {name: value for name, value in scrape().items() if value and name.startswith("active")} == {
        "active_runs QUEUED": 1,
        "active_runs RUNNING": 1,
        "active_attempts RUNNING": 1,
        "active_attempts QUEUED": 1,
        "active_attempts BLOCKED": 5,
    }
    world.advance()
    at_last = scrape()
    assert at_last.keys() == at_first.keys()
    assert {name: value for name, value in at_last.items() if value and "bucket" not in name} == {
        "runs_total FAILED": 2,
        "attempts_total SUCCESS": 4,
        "attempts_total FAILED": 2,
        "attempts_total UPSTREAM_FAILED": 2,
        "scheduling_delay_seconds_count": 4,
        "scheduling_delay_seconds_sum": 4,
    }
    assert [at_last[f"scheduling_delay_seconds_bucket {bound}"] for bound in ("1.0", "2.5", "+Inf")] == [2, 4, 4]


@pytest.mark.parametrize(
    ("settings", "due_ms"),
    [
        ({"schedule": {"quartz_cron_expression": "45 * * * * ?", "timezone_id": "UTC"}}, 45_000),
        ({"schedule": {"quartz_cron_expression": "0 * * * * ?", "timezone_id": "Asia/Kolkata"}}, 60_000),
        ({"schedule": {"quartz_cron_expression": "20,40 * * * * ?", "timezone_id": "UTC"}}, 20_000),
        ({"trigger": {"periodic": {"interval": 1, "unit": "HOURS"}}, "max_concurrent_runs": 0}, 3_600_000),
    ],
)
def test_trigger_lag_counts_from_the_second_that_was_due(world, scrape, settings, due_ms):
    world.deploy(job(task("a"), **settings))
    world.advance(0)
    world.clock.now += due_ms + 250
    world.advance(0)
    assert (scrape()["trigger_lag_seconds_count"], scrape()["trigger_lag_seconds_sum"]) == (1, 0.25)


def test_the_outbox_counts_a_duration_warning_only_from_its_time(world, scrape):
    def outbox():
        return [value for name, value in scrape().items() if name.startswith("outbox")]

    world.acts = {"a": HANG}
    told = {event: ["ops@example.com"] for event in ("on_start", "on_duration_warning_threshold_exceeded")}
    health = {"rules": [{"metric": "RUN_DURATION_SECONDS", "op": "GREATER_THAN", "value": 60}]}
    start_run(world.backend, world.deploy(job(task("a"), email_notifications=told, health=health)), overrides={})
    world.advance(5_000)
    assert outbox() == [1, 0, 5]
    world.advance(60_000)
    assert outbox() == [2, 0, 65]
    with world.database.write() as connection:
        connection.execute(tables.deliveries.update().values(due_time=world.clock() + 1, tries=1))
    assert outbox() == [0, 2, 0]


@pytest.mark.sqlite
def test_a_scrape_reads_no_history(world):
    queries = []
    with world.database.read() as connection:
        event.listen(connection, "before_cursor_execute", lambda *call: queries.append(call[2:4]))
        workload.active_runs(connection), workload.active_attempts(connection)
        workload.due_deliveries(connection, 0), workload.deliveries_put_off(connection, 0)
    with world.database.read() as connection:
        plans = [connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {text}", values).all() for text, values in queries]
    assert len(plans) == 4
    scans = {step.detail for plan in plans for step in plan if step.detail.startswith("SCAN")}
    assert scans == {"SCAN rounds USING INDEX one_active_round_per_run"}


def test_any_token_opens_the_route(server):
    def scraped():
        reply = server.http.get("/metrics", headers=bearer(token))
        assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
        return figures(reply.text)

    server.get("/metrics", token="wrong", status=401)
    _, token = server.add_user()
    before = scraped()
    server.run(server.create(server.script("a")))
    until(lambda: scraped()["runs_total SUCCESS"] > before["runs_total SUCCESS"])
    assert scraped()["attempt_setup_seconds_sum"] > before["attempt_setup_seconds_sum"]
