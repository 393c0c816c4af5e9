import pytest

from headrace.executors.scripted import Act
from headrace.model.work import Ending
from tests.support.jobs import condition, for_each, job, on, task
from tests.support.world import FAIL, HANG


def reasons(world, run_id):
    history = world.history(run_id)
    return {each.task_key: history.why(each) for each in history.attempts}


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (task("z", "bad", "good"), "bad failed."),
        (task("z", "skipped", "slow"), "skipped was skipped after a failure above it and slow timed out."),
        (task("z", on("check", "false")), "it is on the false branch of check, which answered true."),
        (task("z", "other_branch"), "other_branch was excluded."),
        (task("z", "off", "good"), "off is disabled."),
        (task("z", disabled=True), "it is disabled in the job."),
        (
            task("z", "good", run_if="AT_LEAST_ONE_FAILED"),
            "it runs only if a task that it depends on fails, and good succeeded.",
        ),
        (
            task("z", "good", "bad", run_if="ALL_FAILED"),
            "it runs only if all that it depends on fail, and good succeeded.",
        ),
        (
            task("z", "bad", "other_branch", run_if="ALL_FAILED"),
            "it runs only if all that it depends on fail, and other_branch was excluded.",
        ),
        (task("z", "good", parameters={"a": "{{tasks.good.values.x}}"}), "it could not start: Failed to resolve"),
    ],
)
def test_a_task_that_did_not_run_says_why(world, last, cause):
    world.acts = {"bad": FAIL, "slow": Act(Ending.TIMED_OUT)}
    above = [task("good"), task("bad"), task("slow"), task("skipped", "bad"), task("off", disabled=True)]
    above += [condition("check", "1", "EQUAL_TO", "1"), task("other_branch", on("check", "false"))]
    run_id = world.start(job(*above, last))
    world.advance()
    found = reasons(world, run_id)
    assert found["z"].startswith(f"Did not run because {cause}")
    assert found["good"] == found["bad"] == ""


def test_a_task_that_waits_says_for_what_and_then_why_it_never_ran(world):
    world.slots = 2
    world.restart()
    world.acts = {"flaky": FAIL, "a": HANG, "each": HANG}
    flaky = task("flaky", max_retries=1, min_retry_interval_millis=3_600_000)
    loop = for_each("loop", "[1, 2]", task("each"))
    settings = job(flaky, task("a"), loop, task("b", "a", "flaky"), queue={"enabled": True})
    saved = world.save(settings)
    first, second = world.start(saved), world.start(saved)
    world.advance(60_000)
    assert reasons(world, first) == {
        "flaky": "Waits for the interval before retry 1.",
        "a": "",
        "loop": "",
        "each": "Waits for its turn in the For each.",
        "b": "Waits for a and flaky.",
    }
    assert reasons(world, second)["a"] == "Waits for the run to leave the queue."
    world.cancel(second)
    assert reasons(world, second)["a"] == "Did not run because the run was canceled."
    world.cancel(first)
    world.advance()
    assert reasons(world, first)["flaky"] == "Retry 1 did not run because it was canceled before it started."


def test_a_task_that_a_timeout_of_the_run_kept_from_starting_says_so(world):
    world.acts = {"a": HANG}
    history = world.run(job(task("a"), task("b", "a"), timeout_seconds=5))
    assert history.why(history.latest["b"]) == "Did not run because the run timed out."


def test_a_task_that_ran_says_why_and_how_long_it_waited(world):
    world.slots = 1
    world.restart()
    world.acts = {"a": HANG}
    slow = task("a", timeout_seconds=5, max_retries=1, retry_on_timeout=True)
    history = world.run(job(slow, task("b"), for_each("loop", "[1]", task("each"), "b", "a", run_if="ALL_DONE")))
    assert [history.explain(each) for each in history.attempts] == [
        "Ran because it depends on no task.",
        "Ran because it depends on no task. It waited 5.0s for a free slot.",
        "Ran because a timed out and b succeeded, and its run_if is ALL_DONE.",
        "Retry 1 ran because the attempt before it did not succeed.",
        "Ran because its turn came in the For each.",
    ]
