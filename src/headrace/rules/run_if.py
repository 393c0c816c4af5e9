"""Whether a task runs, once all that it depends on is final."""

from collections.abc import Callable, Mapping
from enum import Enum, auto

from headrace.model import states
from headrace.model.plan import TaskPlan
from headrace.model.records import Attempt
from headrace.model.states import Result, Status


class Upstream(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELED = auto()
    EXCLUDED = auto()
    DISABLED = auto()


_CLASSES = {
    Result.SUCCESS: Upstream.SUCCEEDED,
    Result.FAILED: Upstream.FAILED,
    Result.UPSTREAM_FAILED: Upstream.FAILED,
    Result.TIMEDOUT: Upstream.FAILED,
    Result.CANCELED: Upstream.CANCELED,
    Result.UPSTREAM_CANCELED: Upstream.CANCELED,
    Result.EXCLUDED: Upstream.EXCLUDED,
    Result.DISABLED: Upstream.DISABLED,
}
_GOOD = {Upstream.SUCCEEDED, Upstream.EXCLUDED}
_BAD = {Upstream.FAILED, Upstream.CANCELED}

_IS_MET: dict[str, Callable[[set[Upstream]], bool]] = {
    "ALL_SUCCESS": lambda seen: seen <= _GOOD,
    "AT_LEAST_ONE_SUCCESS": lambda seen: bool(seen & _GOOD),
    "NONE_FAILED": lambda seen: not seen & _BAD,
    "ALL_DONE": lambda seen: True,
    "AT_LEAST_ONE_FAILED": lambda seen: bool(seen & _BAD),
    "ALL_FAILED": lambda seen: seen <= _BAD,
}
_HANDLERS = ("AT_LEAST_ONE_FAILED", "ALL_FAILED")

# Given whether each dependency is disabled: is the task disabled too?
_IS_DISABLED: dict[str, Callable[[list[bool]], bool]] = {
    "ALL_SUCCESS": any,
    "AT_LEAST_ONE_SUCCESS": all,
    "NONE_FAILED": all,
    "ALL_DONE": lambda disabled: False,
    "AT_LEAST_ONE_FAILED": all,
    "ALL_FAILED": any,
}

BELOW_DISABLED = states.disabled("This task was disabled because it is downstream of a disabled task.")
_BELOW_EXCLUDED = states.excluded("Excluded because all of its upstream tasks were excluded.")
_NOTHING_TO_HANDLE = states.excluded("One or more upstream tasks succeeded")


def disabled_by_parents(task: TaskPlan, latest: Mapping[str, Attempt]) -> Status | None:
    """Settled when the run or repair is created, before anything runs."""
    disabled = [_class_of(parent.status) is Upstream.DISABLED for _, parent in _dependencies(task, latest)]
    return BELOW_DISABLED if disabled and _IS_DISABLED[task.run_if](disabled) else None


def reason_to_skip(task: TaskPlan, latest: Mapping[str, Attempt]) -> Status | None:
    seen: set[Upstream] = set()
    other_branch = None
    for outcome, parent in _dependencies(task, latest):
        if outcome and parent.branch and outcome != parent.branch:
            other_branch = other_branch or parent.task_key
        elif found := _class_of(parent.status):
            seen.add(found)
    if disabled_by_parents(task, latest):
        # It has come this far only because the run or repair names it, which overrides the disabling.
        seen.discard(Upstream.DISABLED)
    if other_branch and (task.run_if == "ALL_SUCCESS" or not seen):
        return _on_other_branch(other_branch)
    if seen == {Upstream.EXCLUDED}:
        return _BELOW_EXCLUDED
    if not seen or _IS_MET[task.run_if](seen):
        return None
    if task.run_if in _HANDLERS:
        return _NOTHING_TO_HANDLE
    if Upstream.FAILED in seen:
        return states.UPSTREAM_FAILED
    if other_branch and seen == {Upstream.DISABLED}:
        return _on_other_branch(other_branch)
    return states.UPSTREAM_CANCELED


def _class_of(status: Status) -> Upstream | None:
    if status.passed_over:
        return Upstream.SUCCEEDED
    return _CLASSES[status.result] if status.result else None


def _on_other_branch(condition_key: str) -> Status:
    return states.excluded(f"Excluded because its conditional dependency on {condition_key} was not met.")


def _dependencies(task: TaskPlan, latest: Mapping[str, Attempt]) -> list[tuple[str | None, Attempt]]:
    """A partial run drops the edges from tasks that it left out."""
    edges = ((edge.outcome, latest[edge.task_key]) for edge in task.edges)
    return [(outcome, parent) for outcome, parent in edges if parent.status != states.NOT_SELECTED]
