"""What an attempt's process is to do, or why it cannot run here."""

from collections.abc import Callable, Iterator

from headrace.model import limits
from headrace.model.json import Json
from headrace.model.plan import NOTEBOOK, SCRIPT, SQL, STATEMENT, JobPlan, TaskPlan
from headrace.model.records import Attempt, RunType
from headrace.model.work import Launch, Program
from headrace.rules.live_run import LiveRun

_PROGRAMS: dict[str, tuple[Program, Callable[[Json], str]]] = {
    NOTEBOOK: (Program.NOTEBOOK, lambda body: body["notebook_path"]),
    SCRIPT: (Program.SCRIPT, lambda body: body["python_file"]),
    SQL: (Program.SQL_FILE, lambda body: body["file"]["path"]),
    STATEMENT: (Program.STATEMENT, lambda body: body["text"]),
}
_SAVED_QUERY = (Program.SAVED_QUERY, lambda body: body["query"]["query_id"])
_INSTALLING_FIELDS = ("dependencies", "java_dependencies", "base_environment", "project_environment", "image_uri")


def launch_of(live: LiveRun, attempt: Attempt) -> Launch:
    task = live.plan.task(attempt.task_key)
    program, source_of = _SAVED_QUERY if task.kind == SQL and "query" in task.body else _PROGRAMS[task.kind]
    (given,) = (attempt.resolved or {}).values()
    return Launch(
        attempt_id=attempt.attempt_id,
        run_id=attempt.run_id,
        job_id=live.run.job_id,
        task_key=task.key,
        user=live.run.run_as,
        program=program,
        source=source_of(task.body),
        start_time=attempt.start_time,
        deadline=attempt.start_time + task.timeout_ms if task.timeout_ms else 0,
        parameters=given if isinstance(given, dict) else {},
        arguments=given if isinstance(given, list) else [],
        environment=_environment_variables(live.plan, task),
        spark_conf=_cluster(live.plan, task).get("spark_conf", {}),
        sql_only=task.kind == NOTEBOOK and "warehouse_id" in task.body,
        values_left=limits.TASK_VALUES_PER_RUN - live.value_count,
        used_spark_before=task.key in live.spark_users,
        request=task.body.get("request", {}) if task.kind == STATEMENT else {},
        one_query_only=task.kind == SQL and live.run.run_type is RunType.STATEMENT,
    )


def has_program(kind: str) -> bool:
    return kind in _PROGRAMS


def unsupported(live: LiveRun, task: TaskPlan) -> str | None:
    """Names the first thing that the task needs and Headrace lacks."""
    if not task.needs_process:
        return None
    missing = next(_missing_features(live, task), None)
    return missing and f"Headrace does not support {missing}, so task '{task.key}' did not run."


def _missing_features(live: LiveRun, task: TaskPlan) -> Iterator[str]:
    plan = live.plan
    if task.kind not in _PROGRAMS or (task.kind == STATEMENT and live.run.run_type is not RunType.STATEMENT):
        yield task.kind
    if task.kind == SQL:
        yield from (f"sql_task.{name}" for name in ("alert", "dashboard") if name in task.body)
    from_git = "git_source" in plan.settings and task.kind != SCRIPT and "query" not in task.body
    if task.body.get("file", task.body).get("source", "GIT" if from_git else "WORKSPACE") == "GIT":
        yield "code from git_source"
    if "://" in task.body.get("python_file", "").removeprefix("file://"):
        yield "a python_file in an object store"
    if task.settings.get("libraries"):
        yield "installing libraries"
    environment = _entry(plan, task, "environments", "environment_key").get("spec", {})
    for name in _INSTALLING_FIELDS:
        if environment.get(name):
            yield f"installing the {name} of environment '{task.settings['environment_key']}'"
    yield from (f"a cluster's {name}" for name in ("init_scripts", "docker_image") if _cluster(plan, task).get(name))
    if _variables_spec(plan, task).get("files"):
        yield "environment_variables from files"
    values = (*_environment_variables(plan, task).values(), *_cluster(plan, task).get("spark_conf", {}).values())
    if any(value.startswith("{{secrets/") for value in values):
        yield "{{secrets/…}} in cluster settings"


def _entry(plan: JobPlan, task: TaskPlan, list_name: str, key_field: str) -> Json:
    key = task.settings.get(key_field)
    return next((entry for entry in plan.settings.get(list_name, ()) if entry[key_field] == key), {})


def _cluster(plan: JobPlan, task: TaskPlan) -> Json:
    cluster: Json = (_entry(plan, task, "job_clusters", "job_cluster_key") or task.settings).get("new_cluster", {})
    return cluster


def _variables_spec(plan: JobPlan, task: TaskPlan) -> Json:
    spec: Json = _entry(plan, task, "environment_variables", "environment_variables_key").get("spec", {})
    return spec


def _environment_variables(plan: JobPlan, task: TaskPlan) -> dict[str, str]:
    return {**_cluster(plan, task).get("spark_env_vars", {}), **_variables_spec(plan, task).get("variables", {})}
