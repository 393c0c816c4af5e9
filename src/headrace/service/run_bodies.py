"""Runs and attempts as the Jobs API shows them."""

from collections import Counter

from headrace.model.json import Json, without_none
from headrace.model.plan import CONDITION, FOR_EACH
from headrace.model.records import Attempt, Round, Run
from headrace.model.settings.task import Task
from headrace.model.states import Code, LifeCycle, Status
from headrace.rules import compute
from headrace.rules.admission import queue_code
from headrace.rules.parameters import overrides_in_effect
from headrace.rules.references import time_part
from headrace.service.backend import Backend
from headrace.service.history import RunHistory

_NEWER_STATES = {LifeCycle.WAITING_FOR_RETRY: "WAITING"}
_ECHOED_SETTINGS = ("description", "schedule")
_DURATIONS = ("setup_duration", "execution_duration", "cleanup_duration")
_COMMONEST_ERRORS = 3


def run_summary(backend: Backend, run: Run) -> Json:
    """What needs none of the run's settings or attempts."""
    waited = sum(each.admitted_time - each.start_time for each in run.rounds if each.admitted_time)
    return without_none(
        {
            **_identity(run),
            "run_id": run.run_id,
            "number_in_job": run.run_id,
            "original_attempt_run_id": run.run_id,
            "run_name": run.name,
            "run_page_url": page_url(backend, run, run.run_id),
            **_state(run.status),
            "start_time": run.start_time,
            "end_time": run.end_time,
            "run_duration": run.end_time and run.end_time - run.start_time,
            "queue_duration": waited or None,
            **dict.fromkeys(_DURATIONS, 0),
            "trigger_info": _trigger_info(run) or None,
            "backfill": (run.cause or {}).get("backfill"),
            "overriding_parameters": _legacy_overrides(run) or None,
        }
    )


def run_body(backend: Backend, history: RunHistory, *, only_latest: bool = False, with_repairs: bool = True) -> Json:
    """`runs/get` for a job run, with every page and with resolved values."""
    run, settings = history.run, history.plan.settings
    attempts = history.latest.values() if only_latest else history.task_attempts
    tasks = [_task_entry(backend, history, attempt) for attempt in attempts]
    return {
        **run_summary(backend, run),
        **({name: tasks[-1][name] for name in _DURATIONS} if len(history.latest) == 1 else {}),
        **{name: settings[name] for name in _ECHOED_SETTINGS if name in settings},
        **history.git_source(run.current.number),
        **({"job_clusters": clusters} if (clusters := _job_clusters(history)) else {}),
        "format": "MULTI_TASK",
        **_job_parameters(history.run, history.plan.defaults),
        "tasks": tasks,
        **({"repair_history": [_round_entry(history, each) for each in run.rounds]} if with_repairs else {}),
    }


def attempt_body(backend: Backend, history: RunHistory, attempt: Attempt, *, only_latest: bool = False) -> Json:
    """`runs/get` for a task run."""
    attempts = history.iterations_of(attempt)
    shown = {each.iteration: each for each in attempts}.values() if only_latest else attempts
    iterations = [_task_entry(backend, history, each) for each in shown]
    return {
        **without_none(_identity(history.run)),
        **_progress(backend, history.run, attempt),
        **_job_parameters(history.run, history.plan.defaults),
        **({"trigger": "RETRY"} if attempt.retry else {}),
        **({"iterations": iterations} if iterations else {}),
        "number_in_job": attempt.attempt_id,
        "run_name": attempt.task_key,
        "format": "MULTI_TASK",
        "tasks": [_task_entry(backend, history, attempt)],
    }


def page_url(backend: Backend, run: Run, run_or_attempt_id: int) -> str:
    return f"{backend.url}/jobs/{run.job_id or 0}/runs/{run_or_attempt_id}"


def _job_clusters(history: RunHistory) -> list[Json]:
    """The original's, and those that each repair used."""
    used = {(each.round, history.task_of(each).settings.get("job_cluster_key")) for each in history.attempts}
    return [
        cluster | {"job_cluster_key": compute.job_cluster_key(cluster["job_cluster_key"], each.number)}
        for each in history.run.rounds
        for cluster in history.settings_of(each.number).get("job_clusters", ())
        if not each.number or (each.number, cluster["job_cluster_key"]) in used
    ]


def _identity(run: Run) -> Json:
    return {
        "job_id": run.job_id,
        "job_run_id": run.run_id,
        "creator_user_name": run.creator,
        "run_type": run.run_type,
        "trigger": run.trigger,
    }


def _trigger_info(run: Run) -> Json:
    cause, info = run.cause or {}, without_none({"run_id": run.parent_attempt_id})
    if "completed_jobs" in cause:
        completed = [job | {"completion_time": timestamp(job["completion_time"])} for job in cause["completed_jobs"]]
        info["job_completion"] = {"completed_jobs": completed}
    if statement_id := cause.get("sql_condition"):
        info["sql_condition"] = {
            "condition_evaluation_satisfied": True,
            "condition_evaluation_sql_statement_id": statement_id,
        }
    return info


def timestamp(milliseconds: int) -> str:
    """As the API's newer fields give a time."""
    return f"{time_part(milliseconds, 'iso_datetime')}Z"


def _state(status: Status) -> Json:
    queued = status.life_cycle is LifeCycle.QUEUED
    older = {
        "life_cycle_state": status.life_cycle,
        "result_state": status.result,
        "state_message": "" if queued else status.message,
        "queue_reason": status.message if queued else None,
        "user_cancelled_or_timedout": status.code in (Code.USER_CANCELED, Code.CANCELED),
    }
    newer = {
        "state": "TERMINATED" if status.final else _NEWER_STATES.get(status.life_cycle, status.life_cycle),
        "queue_details": {"code": queue_code(status), "message": status.message} if queued else None,
        "termination_details": status.code
        and {"code": status.code, "type": status.code.type, "message": status.message},
    }
    return {"state": without_none(older), "status": without_none(newer)}


def _progress(backend: Backend, run: Run, attempt: Attempt) -> Json:
    duration = attempt.end_time and attempt.end_time - attempt.start_time
    setup = min(attempt.setup_ms, duration)
    waited = attempt.start_time - attempt.ready_time if attempt.resolved is not None else 0
    return {
        "run_id": attempt.attempt_id,
        "attempt_number": attempt.number,
        "original_attempt_run_id": attempt.first_attempt_id,
        "run_page_url": page_url(backend, run, attempt.attempt_id),
        **_state(attempt.status),
        "start_time": attempt.start_time,
        "end_time": attempt.end_time,
        **dict(zip(_DURATIONS, (setup, duration - setup, 0), strict=True)),
        **({"queue_duration": waited} if waited > 0 else {}),
    }


def _task_entry(backend: Backend, history: RunHistory, attempt: Attempt) -> Json:
    task = history.task_of(attempt)
    # An unknown field could have the name of one that clients expect in a run.
    entry = {name: value for name, value in task.settings.items() if name in Task.model_fields or name == task.kind}
    entry |= _progress(backend, history.run, attempt) | history.git_source(attempt.round)
    if key := entry.get("job_cluster_key"):
        entry["job_cluster_key"] = compute.job_cluster_key(key, attempt.round)
    if attempt.resolved is not None and (cluster_id := compute.cluster_id(task, attempt)):
        entry["cluster_instance"] = {"cluster_id": cluster_id, "spark_context_id": str(attempt.attempt_id)}
    if attempt.branch:
        entry[CONDITION] = task.body | {"outcome": attempt.branch}
    if task.kind == FOR_EACH:
        entry[FOR_EACH] = task.body | {"stats": _loop_stats(history.standing_iterations(attempt))}
    elif attempt.resolved is not None:
        entry["resolved_values"] = {task.kind: attempt.resolved}
    return entry


def _loop_stats(iterations: list[Attempt]) -> Json:
    statuses = [each.status for each in iterations]
    failures = Counter(status for status in statuses if status.unsuccessful)
    succeeded = sum(status.succeeded for status in statuses)
    scheduled = sum(status.life_cycle is not LifeCycle.BLOCKED for status in statuses)
    completed = succeeded + failures.total()
    counts = {
        "total": len(statuses),
        "scheduled": scheduled,
        "active": scheduled - completed,
        "succeeded": succeeded,
        "failed": failures.total(),
        "completed": completed,
    }
    errors = [
        {
            "error_message": status.message,
            "count": count,
            "termination_category": status.code and status.code.camel_case,
        }
        for status, count in failures.most_common(_COMMONEST_ERRORS)
    ]
    return without_none(
        {
            "task_run_stats": {f"{name}_iterations": count for name, count in counts.items()},
            "error_message_stats": errors or None,
        }
    )


def _job_parameters(run: Run, defaults: dict[str, str]) -> Json:
    given = overrides_in_effect(run).get("job_parameters", {})
    listed = [
        without_none({"name": name, "default": defaults.get(name), "value": given.get(name)})
        for name in defaults | given
    ]
    return {"job_parameters": listed} if listed else {}


def _legacy_overrides(run: Run) -> Json:
    return {name: value for name, value in overrides_in_effect(run).items() if name != "job_parameters" and value}


def _round_entry(history: RunHistory, each: Round) -> Json:
    return {
        **({"type": "REPAIR", "id": each.round_id} if each.number else {"type": "ORIGINAL"}),
        **_state(each.status),
        "start_time": each.start_time,
        "end_time": each.end_time,
        "task_run_ids": [attempt.attempt_id for attempt in history.task_attempts if attempt.round == each.number],
    }
