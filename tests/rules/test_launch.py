"""What a process is told, and what cannot run here."""

import pytest

from tests.support.jobs import for_each, job, query, script, task
from tests.support.world import results


def of_type(kind, **body):
    return {"task_key": "t", kind: body}


def environment(**spec):
    return {"environments": [{"environment_key": "env", "spec": {"client": "2", **spec}}]}


UNSUPPORTED = {
    "pipeline_task": (of_type("pipeline_task", pipeline_id="p"), {}),
    "dashboard_task": (of_type("dashboard_task"), {}),
    "not_yet_invented_task": (of_type("not_yet_invented_task", file="x"), {}),
    "statement_task": (of_type("statement_task", text="SELECT 1"), {}),
    "sql_task.alert": (of_type("sql_task", warehouse_id="w", alert={}), {}),
    "image_uri": (script("t", environment_key="env"), environment(image_uri="image")),
    "cran libraries": (task("t", libraries=[{"cran": {"package": "ada"}}]), {}),
    "init_scripts": (task("t", new_cluster={"init_scripts": [{"workspace": {"destination": "/x.sh"}}]}), {}),
}


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_what_cannot_run_fails_its_task_by_name(world, name):
    lacking, fields = UNSUPPORTED[name]
    history = world.run(job(lacking | {"max_retries": -1}, task("below", "t"), script("apart"), **fields))
    assert results(history) == {"t": "FAILED", "below": "UPSTREAM_FAILED", "apart": "SUCCESS"}
    assert history.latest["t"].status.code == "INVALID_RUN_CONFIGURATION"
    assert name in history.latest["t"].status.message
    assert name in history.run.status.message
    assert not world.launched("t")


def test_a_nested_task_that_cannot_run_fails_each_iteration(world):
    history = world.run(job(for_each("loop", "[1, 2]", UNSUPPORTED["pipeline_task"][0])))
    assert results(history) == {"loop": "FAILED"}
    assert ["pipeline" in each.status.message for each in history.iterations_of(history.latest["loop"])] == [True] * 2


@pytest.mark.parametrize("spec", [{}, {"dependencies": []}])
def test_an_environment_without_dependencies_runs(world, spec):
    assert results(world.run(job(script("t", environment_key="env"), **environment(**spec)))) == {"t": "SUCCESS"}


def test_each_type_names_its_program_and_code(world):
    world.run(job(task("n"), script("s"), query("q")))
    assert {(launch.program, launch.source) for launch in world.launches} == {
        ("notebook", "/Workspace/n"),
        ("script", "/x.py"),
        ("sql_file", "/q.sql"),
    }


def test_a_cluster_gives_its_variables_and_spark_settings_to_its_own_tasks(world):
    cluster = {"spark_version": "15.4.x-scala2.12", "spark_env_vars": {"A": "1"}, "spark_conf": {"b": "2"}}
    tasks = task("shared", job_cluster_key="c"), task("own", new_cluster=cluster), task("none")
    world.run(job(*tasks, job_clusters=[{"job_cluster_key": "c", "new_cluster": cluster}]))
    assert {launch.task_key: (launch.environment, launch.spark_conf) for launch in world.launches} == {
        "shared": ({"A": "1", "DATABRICKS_RUNTIME_VERSION": "15.4"}, {"b": "2"}),
        "own": ({"A": "1", "DATABRICKS_RUNTIME_VERSION": "15.4"}, {"b": "2"}),
        "none": ({"DATABRICKS_RUNTIME_VERSION": "client.4"}, {}),
    }
