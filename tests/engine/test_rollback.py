import pytest

from headrace.engine.commands import RepairRun, StartRun
from headrace.executors.scripted import Act
from headrace.model.touches import REFUSED, Touch, Touched
from headrace.model.work import Ending
from headrace.store import touches
from tests.support.databases import on_both
from tests.support.world import FAIL


def task(key, **fields):
    return {"task_key": key, "notebook_task": {"notebook_path": "/n"}, **fields}


@pytest.mark.parametrize("more", [{}, {"continuous": {"pause_status": "PAUSED", "task_retry_mode": "ON_FAILURE"}}])
def test_a_refusal_gets_no_retry_and_no_automatic_repair(world, more):
    tags = {"headrace.rollback": "true", "headrace.auto-repair": "3"}
    job_id = world.deploy({"name": "job", "tags": tags, "tasks": [task("load", max_retries=0 if more else 5)], **more})
    world.acts["load"] = [FAIL, Act(Ending.NOT_ROLLED_BACK, error=f"{REFUSED} Because."), Act()]
    run_id = world.ask(StartRun(job_id, None, "ann", local=False))
    world.advance()

    assert [(each.is_repeat, each.rolls_back) for each in world.launches] == [(False, True), (True, True)]
    assert "Because." in world.history(run_id).run.status.message


@on_both
def test_only_the_tasks_own_attempts_since_its_last_success_are_to_be_undone(world):
    job_id = world.deploy({"name": "job", "tasks": [task("load", max_retries=2), task("other")]})
    world.acts["load"] = [FAIL, Act(), FAIL, FAIL, Act()]
    run_id = world.ask(StartRun(job_id, None, "ann", local=False))
    world.advance()
    world.ask(RepairRun(run_id, None, tasks=["load"]))
    world.advance()
    attempts = world.history(run_id).attempts
    loads = [each for each in attempts if each.task_key == "load"]

    with world.database.write() as connection:

        def to_undo():
            return [[number for _, number, _ in touches.before(connection, each)] for each in loads]

        for each in attempts:
            touches.insert(connection, each.attempt_id, Touch(Touched.TABLE, "tables/t", "t", 0))
        assert to_undo() == [[], [0], [], [2], [2, 3]]
        touches.delete_before(connection, loads[3])
        assert to_undo() == [[], [0], [], [], [3]]
