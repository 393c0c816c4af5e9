"""Resources and mutators in Python, run by the real `databricks-bundles`."""

import sys
import venv

import pytest

from tests.bundle.folder import FILES, NOTEBOOK, job

RESOURCES = f"python: {{venv_path: '{sys.prefix}', resources: ['code_of_jobs:load']}}"
MUTATORS = f"python: {{venv_path: '{sys.prefix}', mutators: ['code_of_jobs:change']}}"


def loader(folder, line):
    folder.write(
        "code_of_jobs.py",
        f"""
        from databricks.bundles.core import Resources
        def load(bundle):
            print("noise")
            resources = Resources()
            {line}
            return resources
        """,
    )


def test_a_job_in_python_gets_variables_presets_and_paths(folder, capfd):
    folder.write("src/n.py", NOTEBOOK)
    folder.write("defined/__init__.py")
    folder.write(
        "defined/jobs.py",
        """
        from databricks.bundles.core import Resources
        def load(bundle):
            resources = Resources()
            tasks = [{"task_key": "a", "notebook_task": {"notebook_path": "src/n.py"}}]
            resources.add_job("nightly", {"name": "${var.stage} " + bundle.variables["stage"], "tasks": tasks})
            return resources
        """,
    )
    bundle = folder.load(
        f"experimental: {{python: {{venv_path: '{sys.prefix}', resources: ['defined.jobs:load']}}}}",
        "variables: {stage: {default: test}}\npresets: {name_prefix: 'my '}",
        job("tasks: [{task_key: a, run_job_task: {job_id: '${resources.jobs.nightly.id}'}}]", key="caller"),
    )
    jobs = bundle.jobs({"nightly": 1, "caller": 2})
    assert jobs["nightly"]["name"] == "my test test"
    assert jobs["nightly"]["tasks"][0]["notebook_task"] == {"notebook_path": f"{FILES}/src/n"}
    assert jobs["caller"]["tasks"][0]["run_job_task"] == {"job_id": 1}
    assert capfd.readouterr().out == ""


def test_a_mutator_sees_presets_and_may_move_paths(folder):
    folder.write("src/n.py", NOTEBOOK)
    folder.write("resources/job.yml", job("tasks: [{task_key: b, notebook_task: {notebook_path: ../src/n.py}}]"))
    folder.write(
        "code_of_jobs.py",
        """
        from dataclasses import replace
        from databricks.bundles.core import job_mutator
        @job_mutator
        def change(job):
            tasks = [replace(job.tasks[0], task_key="a"), *job.tasks]
            return replace(job, description=job.name + "${bundle.name}", tasks=tasks)
        """,
    )
    settings = folder.settings(MUTATORS, "include: [resources/*.yml]\npresets: {name_prefix: 'my '}")
    assert settings["description"] == "my shop"
    assert [task["notebook_task"]["notebook_path"] for task in settings["tasks"]] == [f"{FILES}/src/n"] * 2


@pytest.mark.parametrize(
    "line",
    [
        "resources.add_job('a', {'tasks': [{'task_key': 'a'}]})  # error: task",
        "resources.add_job('nightly', {})  # error: already used at databricks.yml",
        "resources.add_job('a', {'name': '${resources.jobs.absent.id}'})  # error: does not exist",
    ],
)
def test_a_fault_is_shown_at_its_line_of_python(folder, line):
    loader(folder, line)
    folder.refuses(RESOURCES, job("name: a"))


def test_an_exception_is_shown_with_its_traceback(folder):
    loader(folder, "1 / 0")
    folder.define(RESOURCES)
    bundle, (error,) = folder.attempt()
    assert (bundle, error.file) == (None, "code_of_jobs.py")
    assert 'code_of_jobs.py", line 6' in error.message
    assert "ZeroDivisionError" in error.message


def test_a_process_that_dies_shows_its_output(folder):
    loader(folder, "raise SystemExit('gave up')")
    folder.refuses(f"{RESOURCES}  # error: gave up")


def test_a_missing_environment_or_package_is_named(folder):
    folder.refuses("python: {venv_path: .venv, resources: ['a:b']}  # error: There is no virtual environment at")
    venv.create(folder.root / ".venv", symlinks=True)
    folder.refuses("python: {venv_path: .venv, resources: ['a:b']}  # error: databricks-bundles is not installed")
