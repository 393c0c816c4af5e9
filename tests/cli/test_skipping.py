from tests.support.commands import state

PIPELINE = {"pipeline_task": {"pipeline_id": "any"}}


def test_a_hosted_task_fails_by_name_until_the_user_skips_it(project):
    project.define(
        project.script("before", "pass"),
        project.task("refresh", ["before"], **PIPELINE),
        project.task("each", ["before"], for_each_task={"inputs": "[1]", "task": {"task_key": "one", **PIPELINE}}),
        project.script("after", "pass", "refresh", "each"),
        project.script("handler", "pass", "refresh", run_if="AT_LEAST_ONE_FAILED"),
    )
    failed = project.json("run", "--only", "before,refresh,each,after", status=1)
    (refresh,) = (task for task in failed["tasks"] if task["task_key"] == "refresh")
    assert "does not support pipeline_task" in refresh["state"]["state_message"]
    assert "--skip-unsupported" in refresh["state"]["state_message"]
    assert state(project.json("repair", failed["run_id"], "--skip-unsupported")) == "SUCCESS"

    project.environment["HEADRACE_SKIP_UNSUPPORTED"] = "true"
    run = project.json("run")
    assert {task["task_key"]: state(task) for task in run["tasks"]} == {
        "before": "SUCCESS",
        "refresh": "DISABLED",
        "each": "DISABLED",
        "after": "SUCCESS",
        "handler": "EXCLUDED",
    }
    assert run["state"]["state_message"] == "Not run, because Headrace does not support them: each, refresh."


def test_a_run_in_which_nothing_ran_is_no_success(project):
    project.define(project.task("refresh", [], **PIPELINE))
    shown = project.headrace("run", "--skip-unsupported", status=1).stdout
    assert "NOT_RUN" in shown
    assert "SUCCESS" not in shown
