"""Run these with `pytest`. All but the last take milliseconds, since their tasks are scripted."""

from datetime import timedelta

import pytest

from headrace.testing import fail, hang, succeed

INCOMING = "/Volumes/workspace/call_records/landing/incoming"


@pytest.fixture
def job(headrace):
    job = headrace.job().script_others(succeed())
    job.script("bronze", succeed(values={"new_rows": 12}))
    return job.script("silver", succeed(values={"regions": ["north", "south"]}))


def test_each_region_gets_its_gold(job):
    run = job.run({"processing_date": "2026-03-01"})

    assert run.state == "SUCCESS"
    assert [each.parameters["region"] for each in run["gold"].iterations] == ["north", "south"]
    assert run["generate"].parameters[1] == "2026-03-01"


def test_without_new_rows_it_goes_straight_to_the_summary(job):
    run = job.script("bronze", succeed(values={"new_rows": 0})).run()

    assert (run["silver"].state, run["summary"].state) == ("EXCLUDED", "SUCCESS")


def test_bronze_outlasts_a_failure_and_a_hang(job):
    run = job.script("bronze", fail(), hang(), succeed(values={"new_rows": 12})).run()

    assert [attempt.state for attempt in run["bronze"].attempts] == ["FAILED", "TIMEDOUT", "SUCCESS"]
    assert run.end_time - run.start_time > timedelta(minutes=10)
    assert run.notifications == []


def test_the_clean_up_hides_no_failure_and_a_repair_redoes_only_one_region(job):
    run = job.script("gold", lambda given: fail("No rates") if given["region"] == "south" else succeed()).run()

    assert (run.state, run["clean_up"].state, run["record_failure"].state) == ("FAILED", "SUCCESS", "SUCCESS")
    assert [each.event for each in run.notifications] == ["on_failure"]

    job.script("gold", succeed())
    assert run.repair().state == "SUCCESS"
    assert [len(each.attempts) for each in run["gold"].iterations] == [1, 4]


def test_every_day_of_a_month_is_closed(headrace, job):
    job.enable_triggers()
    headrace.advance(timedelta(days=31))

    assert len({run.parameters["processing_date"] for run in job.runs}) == 31


def test_files_that_land_together_start_one_run(headrace, job):
    job.enable_triggers()
    for name in ("a", "b"):
        headrace.write_file(f"{INCOMING}/{name}.csv", "call_id\n")
        headrace.advance(timedelta(seconds=30))
    assert job.runs == []

    headrace.advance(timedelta(minutes=1))
    assert len(job.runs) == 1


def test_bronze_keeps_a_repeated_record_once(headrace):
    record = "x1,555,north,voice,2026-01-05 08:00:00,60\n"
    headrace.write_file(f"{INCOMING}/late.csv", f"call_id,caller,region,kind,started_at,seconds\n{record}{record}")

    run = headrace.job().run(only=["+bronze"])

    assert run.state == "SUCCESS"
    assert headrace.sql("SELECT caller FROM call_records.bronze_calls WHERE call_id = 'x1'") == [{"caller": "555"}]
