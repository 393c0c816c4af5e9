"""The result of a run, from the latest attempt of each task."""

from collections.abc import Mapping
from dataclasses import replace

from headrace.model import states
from headrace.model.plan import JobPlan
from headrace.model.records import Attempt
from headrace.model.states import Code, LifeCycle, Result, Status

_ALL_DISABLED = states.disabled(
    "Skipped because every task is disabled. Re-enable at least one task to be able to run the job."
)


def run_result(plan: JobPlan, latest: Mapping[str, Attempt]) -> Status:
    enabled = {key: attempt for key, attempt in latest.items() if attempt.status.result is not Result.DISABLED}
    passed_over = ", ".join(sorted(key for key, attempt in latest.items() if attempt.status.passed_over))
    not_run = passed_over and f"Not run, because Headrace does not support them: {passed_over}."
    if not enabled:
        return states.disabled(not_run) if not_run else _ALL_DISABLED
    leaves = [attempt.status for key, attempt in enabled.items() if enabled.keys().isdisjoint(plan.children[key])]
    if len(latest) == 1 and leaves[0].result is Result.TIMEDOUT:
        return states.TIMED_OUT
    if any(leaf.failed for leaf in leaves):
        return _failure(plan, latest)
    if any(leaf.canceled for leaf in leaves):
        return states.CANCELED
    if count := sum(attempt.status.unsuccessful for attempt in enabled.values()):
        message = f"The job run succeeded with {count} failed task{'s' if count > 1 else ''}"
        return Status(LifeCycle.TERMINATED, Result.SUCCESS_WITH_FAILURES, Code.SUCCESS_WITH_FAILURES, message)
    return replace(states.SUCCEEDED, message=not_run)


def _failure(plan: JobPlan, latest: Mapping[str, Attempt]) -> Status:
    # After a repair of only some tasks, one that was skipped may be all that is left to blame.
    culprit = min(
        (attempt for attempt in latest.values() if attempt.status.failed),
        key=lambda attempt: (attempt.status.life_cycle is LifeCycle.SKIPPED, attempt.end_time, attempt.attempt_id),
    )
    message = f"Task {culprit.task_key} failed with message: {culprit.status.message.removesuffix('.')}."
    below = plan.children[culprit.task_key]
    if below and all(latest[key].status.life_cycle is LifeCycle.SKIPPED for key in below):
        message += " This caused all downstream tasks to get skipped."
    skipped = culprit.status.life_cycle is LifeCycle.SKIPPED
    return states.errored(
        culprit.status.code if culprit.status.code and not skipped else Code.RUN_EXECUTION_ERROR, message
    )
