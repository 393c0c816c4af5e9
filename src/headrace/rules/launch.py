"""What an attempt's process is to do, or why it cannot run here."""

from collections.abc import Callable, Iterator

from headrace.model import limits
from headrace.model.json import Json
from headrace.model.plan import NOTEBOOK, SCRIPT, SQL, STATEMENT, WHEEL, TaskPlan
from headrace.model.records import Attempt, RunType
from headrace.model.work import Launch, Program
from headrace.rules.compute import Compute, cluster_id
from headrace.rules.live_run import LiveRun

_PROGRAMS: dict[str, tuple[Program, Callable[[Json], str]]] = {
    NOTEBOOK: (Program.NOTEBOOK, lambda body: body["notebook_path"]),
    SCRIPT: (Program.SCRIPT, lambda body: body["python_file"]),
    WHEEL: (Program.WHEEL, lambda body: body["package_name"]),
    SQL: (Program.SQL_FILE, lambda body: body["file"]["path"]),
    STATEMENT: (Program.STATEMENT, lambda body: body["text"]),
}
_SAVED_QUERY = (Program.SAVED_QUERY, lambda body: body["query"]["query_id"])
_OTHER_BASES = ("base_environment", "project_environment", "image_uri")


def launch_of(live: LiveRun, attempt: Attempt) -> Launch:
    task = live.plan.task(attempt.task_key)
    program, source_of = _SAVED_QUERY if task.kind == SQL and "query" in task.body else _PROGRAMS[task.kind]
    (given,) = (attempt.resolved or {}).values()
    compute = Compute.of(live.plan, task)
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
        environment=compute.environment_variables,
        spark_conf=compute.cluster.get("spark_conf", {}),
        sql_only=task.kind == NOTEBOOK and "warehouse_id" in task.body,
        values_left=limits.TASK_VALUES_PER_RUN - live.value_count,
        used_spark_before=task.key in live.spark_users,
        request=task.body.get("request", {}) if task.kind == STATEMENT else {},
        one_query_only=task.kind == SQL and live.run.run_type is RunType.STATEMENT,
        settings=task.body if task.kind == WHEEL else {},
        requirements=compute.requirements,
        jvm_libraries=compute.jvm_libraries,
        local=live.run.local,
        job_name=live.run.name,
        cluster_id=cluster_id(task, attempt),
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
    compute = Compute.of(plan, task)
    yield from (f"{kind} libraries" for kind in ("egg", "cran") if any(kind in each for each in compute.libraries))
    yield from (f"an environment's {name}" for name in _OTHER_BASES if compute.environment.get(name))
    yield from (f"a cluster's {name}" for name in ("init_scripts", "docker_image") if compute.cluster.get(name))
    if compute.variables.get("files"):
        yield "environment_variables from files"
