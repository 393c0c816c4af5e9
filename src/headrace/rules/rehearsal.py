"""Stand-ins for one run: the values of tasks that it leaves out, and tasks that fail on purpose."""

from collections.abc import Collection, Mapping, Sequence

from headrace.model import limits, states
from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json, compact
from headrace.model.plan import JobPlan
from headrace.rules import selection
from headrace.rules.live_run import LiveRun

FAILED_ON_PURPOSE = states.failed("The task was told to fail, as a rehearsal. Its code did not run.")


def check_rehearsal(plan: JobPlan, only: Sequence[str], values: Mapping[str, Json], failing: Collection[str]) -> None:
    if not values and not failing:
        return
    chosen = selection.partial_run(plan, only)
    selection.check_keys(plan, values.keys() | (set(failing) - plan.nested.keys()))
    if running := sorted(chosen & values.keys()):
        raise InvalidParameterError(f"Task '{running[0]}' runs, and sets its own values. Leave it out with --only.")
    if left_out := sorted(key for key in failing if plan.outer_key(key) not in chosen):
        raise InvalidParameterError(f"Task '{left_out[0]}' cannot fail, because --only leaves it out.")
    given = [value for of_task in values.values() for value in of_task.values()]
    if len(given) > limits.TASK_VALUES_PER_RUN:
        raise InvalidParameterError(f"A run can have at most {limits.TASK_VALUES_PER_RUN} task values.")
    if any(len(compact(value)) > limits.TASK_VALUE_CHARACTERS for value in given):
        raise InvalidParameterError(f"A task value can have at most {limits.TASK_VALUE_CHARACTERS} characters.")


def stand_in(live: LiveRun, values: Mapping[str, Json]) -> None:
    for key, of_task in values.items():
        live.latest[key].values = dict(of_task)
        live.value_count += len(of_task)
