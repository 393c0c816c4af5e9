import pytest

from tests.support.commands import result, state


@pytest.fixture
def pair(project):
    code = "dbutils.notebook.exit(repr([dbutils.widgets.get('n'), dbutils.jobs.taskValues.get('load', 'day')]))"
    load = project.notebook("load", ["dbutils.jobs.taskValues.set('rows', 1); dbutils.jobs.taskValues.set('day', 2)"])
    project.define(load, project.notebook("report", [code], "load", parameters={"n": "{{tasks.load.values.rows}}"}))
    return project


def test_values_stand_in_for_a_task_that_is_left_out(pair):
    tasks = pair.run("--only", "report", "--value", "load.rows=12", "--value", "load.day=2026-03-01")

    assert result(tasks["report"]) == "['12', '2026-03-01']"


def test_a_rehearsed_failure_runs_no_code_and_can_be_repaired(pair):
    run = pair.json("run", "--fail", "load", status=1)

    assert [state(task) for task in run["tasks"]] == ["FAILED", "UPSTREAM_FAILED"]
    assert "as a rehearsal" in run["state"]["state_message"]
    assert result(pair.json("repair", run["run_id"])["tasks"][-1]) == "['1', 2]"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--value load.rows=1", "Leave it out with --only"),
        ("--only report --value rows=1", "takes task.key=value"),
        ("--only report --fail load", "--only leaves it out"),
        ("--fail lod", "Did you mean 'load'"),
    ],
)
def test_what_cannot_be_rehearsed_is_refused(pair, flags, message):
    assert message in pair.headrace("run", *flags.split(), status=2).stderr
