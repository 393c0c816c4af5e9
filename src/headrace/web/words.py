"""How pages name states, times and sizes. These are the templates' filters."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from headrace.model import clock
from headrace.model.records import Run
from headrace.model.states import LifeCycle, Result, Status


class Look(NamedTuple):
    shape: str
    """Names both an icon and a colour, so that neither has to be read alone."""
    label: str


_LOOKS: dict[Result | LifeCycle, Look] = {
    LifeCycle.QUEUED: Look("queued", "Queued"),
    LifeCycle.BLOCKED: Look("blocked", "Waiting"),
    LifeCycle.WAITING_FOR_RETRY: Look("queued", "Waiting to retry"),
    LifeCycle.RUNNING: Look("running", "Running"),
    LifeCycle.TERMINATING: Look("running", "Stopping"),
    Result.SUCCESS: Look("succeeded", "Succeeded"),
    Result.SUCCESS_WITH_FAILURES: Look("warning", "Succeeded with failures"),
    Result.FAILED: Look("failed", "Failed"),
    Result.TIMEDOUT: Look("failed", "Timed out"),
    Result.CANCELED: Look("canceled", "Canceled"),
    Result.UPSTREAM_FAILED: Look("upstream", "Upstream failed"),
    Result.UPSTREAM_CANCELED: Look("skipped", "Upstream canceled"),
    Result.EXCLUDED: Look("skipped", "Excluded"),
    Result.DISABLED: Look("skipped", "Disabled"),
    Result.MAXIMUM_CONCURRENT_RUNS_REACHED: Look("skipped", "Skipped"),
}
_TASK_TYPES = {
    "spark_python_task": "Python script",
    "python_wheel_task": "Python wheel",
    "sql_task": "SQL",
    "condition_task": "If/else",
    "run_job_task": "Run Job",
    "spark_jar_task": "JAR",
    "dbt_task": "dbt",
    "power_bi_task": "Power BI",
}
_TRIGGERS = {"ONE_TIME": "By hand", "PERIODIC": "Schedule", "RUN_JOB_TASK": "Run Job task", "TABLE": "Table update"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def look(status: Status) -> Look:
    if status.passed_over:
        return Look("skipped", "Not run")
    return _LOOKS[status.result or status.life_cycle]


def duration(milliseconds: int) -> str:
    return f"{max(0, milliseconds)}ms" if milliseconds < 1000 else clock.duration(milliseconds)


def instant(milliseconds: int) -> str:
    return (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def size(count: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if count < 1000 or unit == "GB":
            break
        count /= 1000
    return counted(int(count), "byte") if unit == "bytes" else f"{count:.1f} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_words(constant: str) -> str:
    """`AT_LEAST_ONE_FAILED` is `At least one failed`."""
    return constant.replace("_", " ").capitalize()


def task_type(kind: str) -> str:
    return _TASK_TYPES.get(kind) or in_words(kind.removesuffix("_task"))


def started_by(run: Run) -> str:
    if "backfill" in (run.cause or {}):
        return "Backfill"
    return (
        "headrace run"
        if run.origin and not run.parent_attempt_id
        else _TRIGGERS.get(run.trigger, in_words(run.trigger))
    )


def run_url(run: Run, run_or_attempt_id: int | None = None) -> str:
    return f"/jobs/{run.job_id or 0}/runs/{run_or_attempt_id or run.run_id}"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (look, duration, instant, size, counted, in_words, task_type, started_by, run_url, as_json)
}
