"""Whether and when an attempt that ended is followed by another."""

from headrace.model.plan import CLUSTER_FIELDS, SQL, TaskPlan
from headrace.model.records import Attempt
from headrace.model.states import Code, Result
from headrace.rules import rollback
from headrace.rules.live_run import LiveRun

_LONE_RETRIES = 3
_FIRST_DELAY_MS = 5_000
_LONGEST_DELAY_MS = 300_000


def retry_time(task: TaskPlan, attempt: Attempt, *, serverless_retry: bool) -> int | None:
    status, settings = attempt.status, task.settings
    if status.result is Result.TIMEDOUT:
        retryable = settings.get("retry_on_timeout", False)
    else:
        # Nothing about a run's configuration changes between its attempts.
        retryable = status.result is Result.FAILED and status.code is not Code.INVALID_RUN_CONFIGURATION
    allowed = settings.get("max_retries", 0)
    if allowed >= 0 and serverless_retry and status.result is Result.FAILED and _auto_optimized(task):
        allowed += 1
    if not retryable or 0 <= allowed <= attempt.retry:
        return None
    return max(attempt.end_time, attempt.start_time + int(settings.get("min_retry_interval_millis", 0)))


def continuous_retry_time(live: LiveRun, attempt: Attempt) -> int | None:
    """In a continuous job. Without a retry, the whole run gives way to the next."""
    if live.plan.task_retry_mode != "ON_FAILURE" or not attempt.status.failed or attempt.iteration is not None:
        return None
    if rollback.was_refused(attempt.status):
        return None
    others = [
        each for each in live.latest.values() if each is not attempt and each.status.result is not Result.DISABLED
    ]
    if any(each.retry == 0 and not each.status.final for each in others) if others else attempt.retry < _LONE_RETRIES:
        return attempt.end_time + min(_FIRST_DELAY_MS << min(attempt.retry, 16), _LONGEST_DELAY_MS)
    return None


def _auto_optimized(task: TaskPlan) -> bool:
    on_warehouse = task.kind == SQL or "warehouse_id" in task.body
    on_cluster = any(name in task.settings for name in CLUSTER_FIELDS)
    return task.needs_process and not (on_warehouse or on_cluster or task.settings.get("disable_auto_optimization"))
