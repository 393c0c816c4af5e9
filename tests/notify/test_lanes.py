"""The outbox of the real engine, drained to real receivers under the virtual clock."""

from itertools import pairwise

import pytest
from sqlalchemy import event

from headrace.executors.scripted import Act
from headrace.model.deliveries import Channel, Event
from headrace.model.errors import UnavailableError
from headrace.notify.composing import compose
from headrace.notify.lane import Lane, Surroundings
from headrace.notify.message import MailServer, Outlets
from headrace.notify.outside import Outside
from headrace.rules.reference_values import Site
from headrace.service import destinations
from headrace.service.delivery_log import entries_of
from headrace.service.runs import delete_run, start_run
from headrace.service.sealing import sealer_of
from headrace.store import deliveries, durations
from tests.support.jobs import for_each, job, run_job, task
from tests.support.receivers import SmtpReceiver
from tests.support.world import FAIL, HANG, START

SITE = Site(7, "http://here")
DAY_MS = 24 * 3_600_000
MAILED = {"email_notifications": {"on_failure": ["ops@example.com"]}}
WARNING = "on_duration_warning_threshold_exceeded"
SLOW = {"health": {"rules": [{"metric": "RUN_DURATION_SECONDS", "op": "GREATER_THAN", "value": 60}]}}


def add(world, **config):
    return destinations.create_destination(world.backend, "ops", config)["id"]


def telling(destination, *events):
    return {"webhook_notifications": {each: [{"id": destination}] for each in events}}


def run(world, job_id, milliseconds=None):
    run_id = start_run(world.backend, job_id, overrides={})
    world.advance(milliseconds)
    return run_id


def lane(world, hook, recipient, channel=Channel.DESTINATION):
    """A new one, as after a restart."""
    outside = Outside(Outlets(pagerduty_url=hook.origin), sealer_of(world.backend))
    return Lane(Surroundings(world.database, world.clock, SITE, outside), channel, recipient)


def drain(world, line):
    while (due := line.turn()) is not None:
        world.clock.now = max(world.clock.now, due)


def received(hook):
    return [hook.next() for _ in range(hook.requests.qsize())]


def told(world, run_id):
    return [each for each in entries_of(world.backend, run_id) if each.recipient]


def messages(world, run_id):
    with world.database.read() as connection:
        return [compose(connection, SITE, each) for each in deliveries.of_run(connection, run_id)]


@pytest.fixture
def webhook(world, hook):
    return add(world, generic_webhook={"url": hook.url})


def test_waits_double_across_restarts_under_one_id(world, hook, webhook):
    run_id = run(world, world.deploy(job(task("a"), **telling(webhook, "on_success"))))
    times = []
    for _ in range(11):
        hook.reply(503, "busy")
        times.append(world.clock())
        lane(world, hook, webhook).turn()
        world.clock.now = lane(world, hook, webhook).turn()
    assert [(later - earlier) // 1000 for earlier, later in pairwise(times)] == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]
    (entry,) = told(world, run_id)
    assert (entry.state, entry.tries, entry.next_try_time) == ("WAITING", 11, world.clock())
    assert "503" in entry.detail

    drain(world, lane(world, hook, webhook))
    requests = received(hook)
    assert (len(requests), len({each.delivery_id for each in requests})) == (12, 1)
    assert told(world, run_id)[0].state == "SENT"


def test_retry_after_holds_back_the_whole_destination(world, hook, webhook):
    job_id = world.deploy(job(task("a"), **telling(webhook, "on_success")))
    first, second = run(world, job_id), run(world, job_id)
    hook.reply(429, headers={"Retry-After": "120"})
    line = lane(world, hook, webhook)
    assert line.turn() == line.turn() == world.clock() + 120_000
    assert hook.requests.qsize() == 1
    drain(world, line)
    assert [each.json["run"]["run_id"] for each in received(hook)] == [first, first, second]


def test_a_message_that_a_receiver_chokes_on_holds_up_only_its_own_run(world, hook, webhook):
    job_id = world.deploy(job(task("a"), **telling(webhook, "on_start", "on_success")))
    first, second = run(world, job_id), run(world, job_id)
    for _ in range(7):
        hook.reply(500)
    drain(world, lane(world, hook, webhook))
    assert [(each.json["run"]["run_id"], each.json["event_type"][8:]) for each in received(hook)[6:]] == [
        (first, "start"),
        (second, "start"),
        (second, "success"),
        (first, "start"),
        (first, "success"),
    ]


def test_after_a_day_it_is_given_up(world, hook, webhook):
    run_id = run(world, world.deploy(job(task("a"), **telling(webhook, "on_start", "on_success"))))
    hook.reply(503)
    lane(world, hook, webhook).turn()
    world.clock.now += DAY_MS + 1
    drain(world, lane(world, hook, webhook))
    tried, untried = told(world, run_id)
    assert (tried.state, untried.state, hook.requests.qsize()) == ("FAILED", "FAILED", 1)
    assert "503" in tried.detail
    assert "untried" in untried.detail


def test_a_refusal_and_a_deleted_destination_are_final(world, hook, webhook):
    job_id = world.deploy(job(task("a"), **telling(webhook, "on_success")))
    hook.reply(404, "no such hook")
    refused = run(world, job_id)
    drain(world, lane(world, hook, webhook))
    destinations.delete_destination(world.backend, webhook)
    orphaned = run(world, job_id)
    drain(world, lane(world, hook, webhook))
    entries = told(world, refused) + told(world, orphaned)
    assert [(each.state, each.tries) for each in entries] == [("FAILED", 1)] * 2
    assert "no such hook" in entries[0].detail
    assert "does not exist" in entries[1].detail


def test_a_reply_that_cannot_be_stored_does_not_repeat_the_message(world, hook, webhook, monkeypatch):
    run_id = run(world, world.deploy(job(task("a"), **telling(webhook, "on_success"))))
    line = lane(world, hook, webhook)

    def full_disk(*_):
        raise UnavailableError("full")

    with monkeypatch.context() as patch:
        patch.setattr(deliveries, "save_try", full_disk)
        for _ in range(2):
            with pytest.raises(UnavailableError):
                line.turn()
    drain(world, line)
    assert (hook.requests.qsize(), told(world, run_id)[0].state) == (1, "SENT")


def test_a_row_that_makes_no_message_and_a_deleted_run_hold_up_nothing(world, hook, webhook):
    job_id = world.deploy(job(task("a"), **telling(webhook, "on_success")))
    broken, deleted, sound = (run(world, job_id) for _ in range(3))
    with world.database.write() as connection:
        connection.exec_driver_sql(f"UPDATE deliveries SET round = 9 WHERE run_id = {broken}")
    delete_run(world.backend, deleted)
    drain(world, lane(world, hook, webhook))
    assert [each.json["run"]["run_id"] for each in received(hook)] == [sound]
    assert "could not write" in told(world, broken)[0].detail


def test_a_message_waits_for_a_lost_key(world, hook, webhook):
    run_id = run(world, world.deploy(job(task("a"), **telling(webhook, "on_success"))))
    key = world.backend.home.secrets_key
    kept = key.rename(key.with_name("kept"))
    lane(world, hook, webhook).turn()
    assert "key of the secrets is lost" in told(world, run_id)[0].detail
    kept.rename(key)
    drain(world, lane(world, hook, webhook))
    assert told(world, run_id)[0].state == "SENT"


def test_mail_without_a_mail_server(world, hook):
    world.acts = {"a": FAIL}
    team = add(world, email={"addresses": ["team@example.com"]})
    run_id = run(world, world.deploy(job(task("a"), **MAILED, **telling(team, "on_failure"))))
    drain(world, lane(world, hook, "ops@example.com", Channel.EMAIL))
    drain(world, lane(world, hook, team))
    assert [each.state for each in told(world, run_id)] == ["NO_MAIL_SERVER"] * 2


def test_a_failed_run_blames_the_failure_that_no_retry_made_good(world):
    long_error = Act(FAIL.ending, 500, error="x" * 5_000 + " the cause")
    world.acts = {"flaky": [Act(FAIL.ending, 10), Act(duration_ms=10)], "broken": long_error}
    tasks = task("flaky", max_retries=1), task("broken", max_retries=1), task("after", "broken")
    run_id = run(world, world.deploy(job(*tasks, **MAILED)))
    (message,) = messages(world, run_id)
    assert (message.task_key, message.attempt, message.attempt_id, message.duration_ms) == ("broken", 2, None, 1_000)
    assert (len(message.error), message.error[-9:]) == (2_000, "the cause")
    assert message.url == f"http://here/jobs/{message.job_id}/runs/{run_id}"


def test_a_failed_loop_blames_its_iteration(world):
    world.acts = {"each": [Act(), FAIL, Act()]}
    run_id = run(world, world.deploy(job(for_each("loop", "[1, 2, 3]", task("each")), **MAILED)))
    assert [(each.task_key, each.error) for each in messages(world, run_id)] == [("each", "ValueError: no")]


def test_a_timeout_blames_the_task_that_it_stopped(world):
    world.acts = {"early": FAIL, "hang": HANG}
    tasks = task("early"), task("hang", "early", run_if="ALL_DONE")
    (message,) = messages(world, run(world, world.deploy(job(*tasks, timeout_seconds=8, **MAILED))))
    assert (message.result, message.task_key) == ("TIMEDOUT", "hang")


def test_a_run_job_and_a_for_each_carry_the_error_behind_them(world):
    world.acts = {"inner": FAIL}
    child = world.deploy(job(task("inner")))
    tasks = run_job("call", child, **MAILED), for_each("loop", "[1]", task("inner"), **MAILED)
    found = messages(world, run(world, world.deploy(job(*tasks, **MAILED))))
    assert [message.error for message in found] == [FAIL.error] * 3


@pytest.mark.parametrize("last_only", [True, False])
def test_a_failure_whose_retry_a_timeout_prevents_is_told_once(world, last_only):
    world.acts = {"a": FAIL}
    mutes = {"alert_on_last_attempt": last_only, "no_alert_for_skipped_runs": True}
    retried = task("a", max_retries=3, min_retry_interval_millis=60_000, notification_settings=mutes, **MAILED)
    run_id = run(world, world.deploy(job(retried, timeout_seconds=4)))
    unmuted = [
        each for each, entry in zip(messages(world, run_id), told(world, run_id), strict=True) if entry.state != "MUTED"
    ]
    assert [(message.result, message.error) for message in unmuted] == [("FAILED", FAIL.error)]


def test_work_that_ended_in_time_during_an_outage_gives_no_warning(world):
    world.acts = {"each": Act(duration_ms=2000)}
    warned = SLOW | {"email_notifications": {WARNING: ["ops@example.com"]}}
    run_id = run(world, world.deploy(job(for_each("loop", "[1]", task("each"), **warned), **warned)), 1)
    world.clock.now += 600_000
    world.executor.end_what_is_due()
    world.restart()
    world.advance()
    assert (world.history(run_id).run.status.succeeded, messages(world, run_id)) == (True, [])


def test_a_full_mailbox_does_not_repeat_the_mail_to_the_others(world):
    with SmtpReceiver() as inbox:
        inbox.refusals["full@example.com"] = "452 Full"
        team = add(world, email={"addresses": ["good@example.com", "full@example.com"]})
        run(world, world.deploy(job(task("a"), **telling(team, "on_success"))))
        outlets = Outlets(MailServer("127.0.0.1", inbox.port, "none", "jobs@example.com"))
        around = Surroundings(world.database, world.clock, SITE, Outside(outlets, sealer_of(world.backend)))
        for _ in range(3):
            world.clock.now = Lane(around, Channel.DESTINATION, team).turn()
        inbox.refusals.clear()
        drain(world, Lane(around, Channel.DESTINATION, team))
        got = [inbox.next().recipients for _ in range(inbox.mails.qsize())]
    assert got == [["good@example.com"], ["full@example.com"]]


def test_one_mailbox_hears_once_and_unknown_fields_are_ignored(world):
    world.acts = {"a": FAIL}
    settings = job(
        task("a"), email_notifications={"on_failure": ["a@x.test", "a@X.test"]}, webhook_notifications={"on_foo": [1]}
    )
    assert len(messages(world, run(world, world.deploy(settings)))) == 1


def test_the_usual_duration_is_the_median_of_earlier_successes(world):
    world.acts = {
        "a": [*(Act(duration_ms=each) for each in (100, 9_000, 300)), Act(FAIL.ending, 7)],
        "first": Act(duration_ms=50),
    }
    job_id = world.deploy(job(task("first"), task("a", "first", **MAILED), **MAILED))
    *_, run_id = [run(world, job_id) for _ in range(5)]
    assert {
        each.attempt_id is None: (each.duration_ms, each.usual_duration_ms) for each in messages(world, run_id)
    } == {
        True: (57, 350),
        False: (7, 300),
    }


@pytest.mark.sqlite
def test_no_query_of_the_dispatcher_scans_a_table(world):
    a_run, queries = world.run(job(task("a"))).run, []
    with world.database.read() as connection:

        def note(_connection, _cursor, statement, parameters, *_):
            queries.append((statement, parameters))

        event.listen(connection, "before_cursor_execute", note)
        durations.usual_ms(connection, a_run, None)
        durations.usual_ms(connection, a_run, "a")
        deliveries.due_times(connection, after_id=None)
        deliveries.due_times(connection, after_id=5)
        deliveries.incidents_of(connection, 1)
        with deliveries.waiting_for(connection, Channel.EMAIL, "a"):
            event.remove(connection, "before_cursor_execute", note)
        plans = [[row[3] for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {a}", b)] for a, b in queries]
    assert len(plans) == 6
    growing = ("SCAN runs", "SCAN rounds", "SCAN attempts", "SCAN deliveries")
    assert [line for plan in plans for line in plan if line.startswith(growing)] == []
    assert plans[-1] == ["SEARCH deliveries USING INDEX deliveries_in_line (recipient=?)"]


def test_a_repair_resolves_what_has_succeeded_and_never_overtakes(world, hook):
    pager = add(world, pagerduty={"integration_key": "k" * 32})
    other = add(world, generic_webhook={"url": hook.url})
    both = {"webhook_notifications": {"on_failure": [{"id": pager}, {"id": other}]}}
    world.acts = {"a": [FAIL, Act(duration_ms=10)], "b": [FAIL, Act(FAIL.ending, 20), Act(duration_ms=10)]}
    run_id = run(world, world.deploy(job(task("a", **both), task("b", **both), **both)))

    def resolved():
        return [(each.recipient, each.task_key) for each in told(world, run_id) if each.event is Event.RESOLVED]

    world.repair(world.history(run_id))
    assert resolved() == [(pager, "a")]
    world.repair(world.history(run_id))
    assert len(resolved()) == 3
    assert set(resolved()) == {(pager, "a"), (pager, "b"), (pager, None)}

    for _ in range(8):
        hook.reply(500)
    drain(world, lane(world, hook, pager))
    actions = {}
    for request in received(hook)[8:]:
        actions.setdefault(request.json["dedup_key"], []).append(request.json["event_action"])
    assert sorted(actions.values()) == [["trigger", "resolve"], *[["trigger", "trigger", "resolve"]] * 2]


def test_the_log_says_why_nothing_came(world):
    world.acts = {"a": Act(FAIL.ending, 90_000)}
    quiet = {"notification_settings": {"no_alert_for_skipped_runs": True}, **MAILED}
    no_rule = {"email_notifications": {WARNING: ["ops@example.com"]}}
    run_id = run(world, world.deploy(job(task("a", **SLOW), task("b", "a", **quiet), **no_rule)))
    entries = entries_of(world.backend, run_id)
    assert {(each.task_key, each.event, each.state) for each in entries} == {
        (None, "on_start", "NOBODY_SUBSCRIBED"),
        (None, WARNING, "NO_HEALTH_RULE"),
        ("a", WARNING, "NOBODY_SUBSCRIBED"),
        ("a", "on_failure", "NOBODY_SUBSCRIBED"),
        ("b", "on_failure", "MUTED"),
        (None, "on_failure", "NOBODY_SUBSCRIBED"),
    }
    (muted,) = entries_of(world.backend, world.history(run_id).latest["b"].attempt_id)
    assert muted.detail == "notification_settings.no_alert_for_skipped_runs"
    local = world.run(job(task("a"), **MAILED)).run.run_id
    assert [each.state for each in entries_of(world.backend, local)] == ["LOCAL_RUN"]


def test_a_warning_is_neither_sent_nor_waiting_before_its_time(world, hook, webhook):
    world.acts = {"a": HANG}
    run_id = run(world, world.deploy(job(task("a"), **SLOW, **telling(webhook, WARNING))), 1_000)
    assert lane(world, hook, webhook).turn() == START + 60_000
    assert (hook.requests.qsize(), told(world, run_id)[0].state) == (0, "NOT_DUE")
    world.advance(59_000)
    assert told(world, run_id)[0].state == "WAITING"
    drain(world, lane(world, hook, webhook))
    assert hook.next().json["event_type"] == f"jobs.{WARNING}"


def test_a_warning_for_a_run_that_a_backup_ended_is_dropped(world, hook, webhook, monkeypatch):
    world.acts = {"a": Act(duration_ms=10)}
    monkeypatch.setattr(deliveries, "take_back_warnings", lambda *_: None)
    run_id = run(world, world.deploy(job(task("a"), **SLOW, **telling(webhook, WARNING))))
    assert len(told(world, run_id)) == 1
    drain(world, lane(world, hook, webhook))
    assert (hook.requests.qsize(), told(world, run_id)) == (0, [])
