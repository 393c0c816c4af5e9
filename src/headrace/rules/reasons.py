"""Why an attempt ran, waits, or did not run, in a sentence."""

from collections.abc import Iterable, Mapping

from headrace.model import states
from headrace.model.clock import duration
from headrace.model.plan import TaskPlan
from headrace.model.records import Attempt
from headrace.model.states import Code, LifeCycle, Result, Status
from headrace.rules.run_if import BELOW_DISABLED

_NAMED = 3
_NOTABLE_WAIT_MS = 1_000
_FATES = {
    Result.SUCCESS: "succeeded",
    Result.FAILED: "failed",
    Result.TIMEDOUT: "timed out",
    Result.CANCELED: "was canceled",
    Result.UPSTREAM_FAILED: "was skipped after a failure above it",
    Result.UPSTREAM_CANCELED: "was canceled before it started",
    Result.EXCLUDED: "was excluded",
    Result.DISABLED: "is disabled",
}
_HANDLES = {"AT_LEAST_ONE_FAILED": "a task that it depends on fails", "ALL_FAILED": "all that it depends on fail"}


def why(task: TaskPlan, attempt: Attempt, standing: Mapping[str, Attempt], of_run: Status) -> str:
    """Empty for one that has started. `standing` (each task's latest attempt) and `of_run` are of its round."""
    if attempt.resolved is not None:
        return ""
    parents = [standing[key] for key in dict.fromkeys(edge.task_key for edge in task.edges)]
    if not attempt.status.final:
        return _waits_for(attempt, parents)
    subject = f"Retry {attempt.retry} did" if attempt.retry else "Did"
    return f"{subject} not run because {_cause(task, attempt, parents, of_run)}"


def why_it_ran(task: TaskPlan, attempt: Attempt, standing: Mapping[str, Attempt]) -> str:
    """Of one that has started, with any wait for a slot."""
    subject = f"Retry {attempt.retry} ran" if attempt.retry else "Ran"
    when = f" in repair {attempt.round}" if attempt.round else ""
    wait = attempt.start_time - attempt.ready_time
    waited = f" It waited {duration(wait)} for a free slot." if task.needs_process and wait >= _NOTABLE_WAIT_MS else ""
    return f"{subject}{when} because {_occasion(task, attempt, standing)}{waited}"


def _occasion(task: TaskPlan, attempt: Attempt, standing: Mapping[str, Attempt]) -> str:
    if attempt.retry:
        return "the attempt before it did not succeed."
    if attempt.iteration is not None:
        return "its turn came in the For each."
    parents = [standing[key] for key in dict.fromkeys(edge.task_key for edge in task.edges)]
    followed = [parent for parent in parents if parent.status != states.NOT_SELECTED]
    if not followed:
        return "the tasks that it depends on were left out of this run." if parents else "it depends on no task."
    # Only three are named, and a failure is what a reader looks for.
    followed.sort(key=lambda parent: not parent.status.unsuccessful)
    told = [f"{each.task_key} answered {each.branch}" if each.branch else _fate(each) for each in followed]
    return f"{listed(told)}{'' if task.run_if == 'ALL_SUCCESS' else f', and its run_if is {task.run_if}'}."


def _waits_for(attempt: Attempt, parents: list[Attempt]) -> str:
    if attempt.status.life_cycle is LifeCycle.WAITING_FOR_RETRY:
        return f"Waits for the interval before retry {attempt.retry}."
    if attempt.status.life_cycle is LifeCycle.QUEUED:
        return "Waits for a free slot."
    if attempt.iteration is not None:
        return "Waits for its turn in the For each."
    unfinished = [parent.task_key for parent in parents if not parent.status.final]
    return f"Waits for {listed(unfinished) or 'the run to leave the queue'}."


def _cause(task: TaskPlan, attempt: Attempt, parents: list[Attempt], of_run: Status) -> str:
    status = attempt.status
    match status.result:
        case Result.UPSTREAM_FAILED:
            return _fates(parent for parent in parents if parent.status.failed)
        case Result.UPSTREAM_CANCELED:
            if of_run.code is Code.CANCELED:
                return "the run timed out."
            canceled = [parent for parent in parents if parent.status.canceled]
            # A cancel of the run reaches a task that waits before the one that it waits for has stopped.
            if canceled and all(parent.status.final and parent.end_time <= attempt.end_time for parent in parents):
                return _fates(canceled)
            return "the run was canceled." if of_run.code is Code.USER_CANCELED else "it was stopped before its turn."
        case Result.CANCELED:
            return "it was canceled before it started."
        case Result.EXCLUDED:
            return _exclusion(task, parents)
        case Result.DISABLED if status == states.NOT_SELECTED:
            return "it was not among the tasks chosen for this run."
        case Result.DISABLED if status.passed_over:
            return status.message.removeprefix("Not run: ")
        case Result.DISABLED if status == BELOW_DISABLED:
            return _fates(parent for parent in parents if parent.status.result is Result.DISABLED)
        case Result.DISABLED:
            return "it is disabled in the job."
    return f"it could not start: {status.message.removesuffix('.')}."


def _exclusion(task: TaskPlan, parents: list[Attempt]) -> str:
    by_key = {parent.task_key: parent for parent in parents if parent.status != states.NOT_SELECTED}
    followed = [edge for edge in task.edges if edge.task_key in by_key]
    missed = [edge for edge in followed if edge.outcome and by_key[edge.task_key].branch not in (None, edge.outcome)]
    others = [by_key[edge.task_key] for edge in followed if edge not in missed]
    if task.run_if in _HANDLES and any(parent.status.result is not Result.EXCLUDED for parent in others):
        good = (parent for parent in others if not parent.status.unsuccessful)
        return f"it runs only if {_HANDLES[task.run_if]}, and {_fates(good)}"
    if missed:
        key = missed[0].task_key
        return f"it is on the {missed[0].outcome} branch of {key}, which answered {by_key[key].branch}."
    return _fates(parent for parent in others if not parent.status.unsuccessful)


def _fates(attempts: Iterable[Attempt]) -> str:
    told = [_fate(each) for each in attempts if each.status.result]
    return f"{listed(list(dict.fromkeys(told)))}."


def _fate(attempt: Attempt) -> str:
    status = attempt.status
    return f"{attempt.task_key} {_FATES[status.result] if status.result and not status.passed_over else 'was not run'}"


def listed(items: list[str]) -> str:
    if len(items) > _NAMED:
        items = [*items[: _NAMED - 1], f"{len(items) - _NAMED + 1} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
