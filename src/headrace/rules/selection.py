"""Which tasks a run or a repair includes."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from headrace.model import states
from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json
from headrace.model.plan import JobPlan, reachable
from headrace.model.records import Run
from headrace.model.states import Result
from headrace.rules.live_run import LiveRun
from headrace.rules.overrides import check_overrides


def check_start(plan: JobPlan, overrides: Json, only: Sequence[str], *, resolved: bool = False) -> None:
    if not plan.tasks:
        raise InvalidParameterError(f"Job '{plan.name}' has no tasks to run.")
    check_overrides(plan, overrides, resolved=resolved)
    check_keys(plan, named_in(only))


def can_be_repaired(plan: JobPlan) -> bool:
    """Databricks repairs only jobs of several tasks."""
    return len(plan.tasks) + len(plan.nested) > 1


def partial_run(plan: JobPlan, only: Sequence[str]) -> set[str]:
    """`k` is that task, `+k` adds all above it and `k+` all below. Nothing given means every task."""
    selected = set() if only else set(plan.tasks)
    for entry in only:
        start = named_in([entry])
        selected |= start
        selected |= reachable(start, plan.parents) if entry.startswith("+") else set()
        selected |= reachable(start, plan.children) if entry.endswith("+") else set()
    return selected


def named_in(only: Iterable[str]) -> set[str]:
    return {entry.removeprefix("+").removesuffix("+") for entry in only}


def repair_selection(
    live: LiveRun, plan: JobPlan, *, tasks: Sequence[str], all_failed: bool, dependents: bool, any_size: bool = False
) -> set[str]:
    """`plan` holds the job's current settings."""
    if not any_size and not can_be_repaired(live.plan):
        raise InvalidParameterError("Only a run of a job with two or more tasks can be repaired. Run the job again.")
    _check_same_shape(live.plan, plan)
    if bool(tasks) == all_failed:
        raise InvalidParameterError("A repair needs either rerun_tasks or rerun_all_failed_tasks, and not both.")
    if repeated := [key for key, count in Counter(tasks).items() if count > 1]:
        raise InvalidParameterError(f"rerun_tasks has a duplicate: '{repeated[0]}'.")
    check_keys(plan, tasks)
    chosen = set(tasks) or {key for key, attempt in live.latest.items() if attempt.status.unsuccessful}
    if not chosen:
        raise InvalidParameterError(f"Run {live.run.run_id} has no unsuccessful task to repair.")
    if dependents:
        chosen |= {key for key in reachable(chosen, plan.children) if not _stays_off(live, plan, key)}
    return chosen


def check_latest_repair(run: Run, given: int | None) -> None:
    """So that two people who saw the same failure do not both repair it."""
    if run.latest_repair_id and not given:
        raise InvalidParameterError(f"The latest repair ID needs to be provided: run {run.run_id} was repaired before.")
    if (given or None) != run.latest_repair_id:
        raise InvalidParameterError(f"latest_repair_id {given} is not the latest repair of run {run.run_id}.")


def _stays_off(live: LiveRun, plan: JobPlan, key: str) -> bool:
    status = live.latest[key].status
    still_disabled = status.result is Result.DISABLED and bool(plan.tasks[key].settings.get("disabled"))
    return still_disabled or status == states.NOT_SELECTED


def _check_same_shape(before: JobPlan, now: JobPlan) -> None:
    shapes = [
        {key: (set(task.edges), task.nested and task.nested.key) for key, task in plan.tasks.items()}
        for plan in (before, now)
    ]
    if changed := sorted(key for key in shapes[0] | shapes[1] if shapes[0].get(key) != shapes[1].get(key)):
        raise InvalidParameterError(
            f"The run cannot be repaired, because the job's tasks or dependencies have changed since it ran "
            f"(task '{changed[0]}'). Run the job again."
        )


def check_keys(plan: JobPlan, keys: Collection[str]) -> None:
    for key in sorted(keys):
        if key in plan.nested:
            raise InvalidParameterError(f"Task '{key}' is nested in a For each. Name '{plan.outer_key(key)}' instead.")
        if key not in plan.tasks:
            nearest = get_close_matches(key[:200], plan.tasks, n=1)
            hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
            raise InvalidParameterError(f"The job has no task '{key}'.{hint}")
