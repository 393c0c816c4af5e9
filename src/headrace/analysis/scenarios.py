"""Searches for the dry run in which a task runs, and for what follows when it fails."""

from collections import deque
from collections.abc import Collection, Iterator
from functools import cached_property

from headrace.analysis.dry_run import DryRun, Scenario, skeleton_of
from headrace.model.plan import CONDITION, JobPlan, TaskPlan, reachable
from headrace.model.states import Result

# The scenarios of a graph grow exponentially, and each costs a pass over all tasks.
_SCENARIOS_PER_TASK = 300
_SEARCHED_ATTEMPTS_PER_JOB = 50_000


class UndecidedError(Exception):
    """There are too many scenarios to try."""


class Scenarios:
    def __init__(self, plan: JobPlan, raising: Collection[str] = ()) -> None:
        self.plan = plan
        self._raising = frozenset(raising)
        self._skeleton = skeleton_of(plan)
        self._attempts_left = _SEARCHED_ATTEMPTS_PER_JOB
        self._found: dict[str, DryRun | None] = {}

    @cached_property
    def plain(self) -> DryRun:
        return self.play(Scenario())

    def play(self, scenario: Scenario) -> DryRun:
        return DryRun(self.plan, self._skeleton, scenario)

    def in_which_runs(self, key: str) -> DryRun | None:
        """None if there is none. Raises UndecidedError."""
        if key not in self._found:
            known = (self.plain, *map(self._found.get, self.plan.parents[key]))
            self._found[key] = next((run for run in known if run and run.ran(key)), None) or self._search(key)
        return self._found[key]

    def failure_of(self, key: str, before: DryRun) -> DryRun:
        """The tasks below it that raise to pass a failure on fail too."""
        below = self._raising and reachable([key], self.plan.children) & self._raising
        return self.play(before.scenario.with_failure(key, *below))

    def _search(self, key: str) -> DryRun | None:
        # That is settled before anything runs, so no scenario changes it.
        if self.plain.latest[key].status.result is Result.DISABLED:
            return None
        above = reachable([key], self.plan.parents)
        cone = [task for task in self.plan.tasks.values() if task.key in above]
        # A failure can start a task only by way of a run_if that lets it through.
        tolerant = (parent for task in cone if task.run_if != "ALL_SUCCESS" for parent in self.plan.parents[task.key])
        may_fail = reachable(tolerant, self.plan.parents)
        waiting, seen = deque(self._likely(key, cone)), set()
        while waiting:
            scenario = waiting.popleft()
            if (identity := (scenario.failing, frozenset(scenario.answers.items()))) in seen:
                continue
            seen.add(identity)
            self._attempts_left -= len(self.plan.tasks)
            if len(seen) > _SCENARIOS_PER_TASK or self._attempts_left < 0:
                raise UndecidedError
            if (run := self.play(scenario)).ran(key):
                return run
            waiting += _variations(run, cone[:-1], may_fail)
        return None

    def _likely(self, key: str, cone: list[TaskPlan]) -> Iterator[Scenario]:
        wanted = Scenario(answers={edge.task_key: edge.outcome for task in cone for edge in task.edges if edge.outcome})
        yield wanted
        yield Scenario()
        if self.plan.tasks[key].run_if in ("AT_LEAST_ONE_FAILED", "ALL_FAILED"):
            yield wanted.with_failure(*self.plan.parents[key][:1])
            yield wanted.with_failure(*self.plan.parents[key])


def _variations(run: DryRun, above: list[TaskPlan], may_fail: set[str]) -> Iterator[Scenario]:
    succeeded = [task for task in above if run.latest[task.key].status.succeeded]
    yield from (run.scenario.with_other_answer(run.latest[task.key]) for task in succeeded if task.kind == CONDITION)
    yield from (run.scenario.with_failure(task.key) for task in succeeded if task.key in may_fail)
