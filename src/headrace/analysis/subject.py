"""A job as the checks see it, and what they say about it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from headrace.analysis.code.facts import Does, Fact
from headrace.analysis.code.reading import Code, CodeReader
from headrace.analysis.scenarios import Scenarios
from headrace.model.json import FieldPath, compact
from headrace.model.plan import JobPlan, TaskPlan
from headrace.model.triggers import JobTrigger, Kind
from headrace.rules.references import references_in
from headrace.rules.triggers.edits import reconciled
from headrace.rules.validation import tasks_with_paths

_ENDINGS = ("tasks.<task>.result_state", "tasks.<task>.error_code")


@dataclass(frozen=True)
class Hazard:
    at: FieldPath | Fact
    """A place in the job's settings, or in its code."""
    task: str | None
    consequence: str
    fix: str


@dataclass
class Subject:
    plan: JobPlan
    reader: CodeReader
    now: int
    passed_in: Collection[str] = ()
    """The parameters that other jobs' Run Job tasks give it."""
    gaps: list[str] = field(default_factory=list)
    """What could not be checked, in sentences."""

    @cached_property
    def paths(self) -> dict[str, FieldPath]:
        """Of every task, nested ones too."""
        return {task["task_key"]: path for path, task in tasks_with_paths(self.plan.settings)}

    @cached_property
    def tasks(self) -> list[TaskPlan]:
        """Nested ones too, but none that is disabled."""
        enabled = [task for task in self.plan.tasks.values() if not task.settings.get("disabled")]
        return enabled + [task.nested for task in enabled if task.nested]

    @cached_property
    def code(self) -> dict[str, Code]:
        code = {task.key: self.reader.of_task(self.plan, task) for task in self.tasks}
        self.gaps += [gap for each in code.values() for gap in each.gaps]
        return code

    @cached_property
    def scenarios(self) -> Scenarios:
        return Scenarios(self.plan, [task.key for task in self.tasks if self._passes_failures_on(task)])

    def triggers(self, *kinds: Kind) -> Iterator[tuple[FieldPath, JobTrigger]]:
        """Paused ones too, since a development target pauses them all."""
        return ((self._path_of(each), each) for each in self._triggers if each.kind in kinds)

    def at(self, key: str, *fields: str) -> FieldPath:
        return (*self.paths[key], *fields)

    @cached_property
    def _triggers(self) -> list[JobTrigger]:
        return reconciled([], 0, self.plan.settings, self.now)

    def _passes_failures_on(self, task: TaskPlan) -> bool:
        """It always raises, or is told how another task ended and has a way to raise."""
        code = self.code[task.key]
        told = (each.form in _ENDINGS for each in references_in(compact(task.body)))
        return bool(code.that(Does.RAISE) or (code.that(Does.MAY_RAISE) and any(told)))

    def _path_of(self, trigger: JobTrigger) -> FieldPath:
        if trigger.position < len(self.plan.settings.get("triggers", ())):
            return "triggers", trigger.position, trigger.kind.value
        return (trigger.kind.value,) if trigger.kind in self.plan.settings else ("trigger", trigger.kind.value)
