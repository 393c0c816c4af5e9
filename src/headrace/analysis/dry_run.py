"""A run in which no task does any work, moved on by the engine's own rules."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from headrace.model import states
from headrace.model.deliveries import Channel, DeliveryState, Event
from headrace.model.json import Json
from headrace.model.plan import CONDITION, NOTEBOOK, JobPlan, TaskPlan, plan_job
from headrace.model.records import Attempt, Round, Run, RunType
from headrace.model.states import LifeCycle, Status
from headrace.rules import condition, notifications, reasons
from headrace.rules.live_run import LiveRun
from headrace.rules.progress import Progress
from headrace.rules.reference_values import Scope, Site, UnresolvedError
from headrace.rules.references import references_in
from headrace.rules.step import Step

_TELLING = (*Channel, "notification_settings")
_OF_JOB = ("continuous", "triggers", *_TELLING)
_OF_TASK = ("task_key", "depends_on", "run_if", "disabled", *_TELLING)
_SITE = Site(0, "")


@dataclass(frozen=True)
class Scenario:
    failing: frozenset[str] = frozenset()
    """The tasks that fail if they run. All others succeed."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """Of If/else tasks. One that is left out answers by its operands if the dry run knows them, or else true."""

    def with_failure(self, *keys: str) -> "Scenario":
        return Scenario(self.failing.union(keys), self.answers)

    def with_other_answer(self, attempt: Attempt) -> "Scenario":
        other = "false" if attempt.branch == "true" else "true"
        return Scenario(self.failing, {**self.answers, attempt.task_key: other})


def skeleton_of(plan: JobPlan) -> JobPlan:
    """The graph and its subscribers. A task has one attempt, which stands for all its retries and iterations."""
    tasks = [_picked(task.settings, _OF_TASK) | _nested_subscribers(task) for task in plan.tasks.values()]
    return plan_job(_picked(plan.settings, _OF_JOB) | {"tasks": [task | {NOTEBOOK: {}} for task in tasks]})


class DryRun:
    def __init__(self, plan: JobPlan, skeleton: JobPlan, scenario: Scenario) -> None:
        self.scenario = scenario
        self.open_questions: list[Attempt] = []
        """The If/else tasks that ran, and whose answer is only assumed."""
        self._plan = plan
        run = Run(0, None, plan.name, RunType.JOB_RUN, "", "", False, [Round(0, 0, "", {}, 0, states.BLOCKED)])
        self._live = LiveRun.of(run, skeleton)
        self.latest = self._live.latest
        self._play()

    @property
    def status(self) -> Status:
        return self._live.run.status

    def ran(self, key: str) -> bool:
        return self.latest[key].resolved is not None

    def why_not(self, key: str) -> str:
        return reasons.why(self._plan.tasks[key], self.latest[key], self.latest, self.status)

    def told_of_failure(self) -> list[str]:
        """The recipients."""
        made = (each for owner in (None, *self.latest.values()) for each in notifications.at_end(self._live, owner))
        sent = (each for each in made if each.event is Event.FAILURE and each.state is not DeliveryState.MUTED)
        return list(dict.fromkeys(_recipient(each.channel, each.recipient) for each in sent))

    def _play(self) -> None:
        step = Step(0, _SITE, 0)
        progress = Progress(self._live, step)
        progress.prepare(self._plan.tasks, ())
        step.unseen.clear()
        progress.admit()
        while step.unseen:
            _, attempt = step.unseen.popleft()
            if attempt is None:
                continue
            match attempt.status.life_cycle:
                case LifeCycle.QUEUED:
                    progress.start(attempt)
                    # At once, so that it meets its siblings still at work, as in a continuous job it would.
                    if attempt.task_key in self.scenario.failing:
                        progress.work_ended(attempt, states.WORKLOAD_FAILED)
                case LifeCycle.RUNNING:
                    attempt.branch = self._answer(attempt)
                    progress.work_ended(attempt, states.SUCCEEDED)
                case LifeCycle.TERMINATING:
                    progress.work_ended(attempt, states.CANCELED)
                case LifeCycle.WAITING_FOR_RETRY:
                    progress.time_came(attempt)

    def _answer(self, attempt: Attempt) -> str | None:
        task = self._plan.tasks[attempt.task_key]
        if task.kind != CONDITION:
            return None
        if task.key in self.scenario.answers:
            return self.scenario.answers[task.key]
        operands = [task.body.get(side, "") for side in ("left", "right")]
        if all(each.form == "tasks.<task>.result_state" for text in operands for each in references_in(text)):
            with suppress(UnresolvedError):
                return condition.branch(task.body["op"], *map(Scope(self._live, _SITE, 0, attempt).resolve, operands))
        self.open_questions.append(attempt)
        return "true"


def _picked(settings: Json, names: tuple[str, ...]) -> Json:
    return {name: settings[name] for name in names if name in settings}


def _nested_subscribers(task: TaskPlan) -> Json:
    """Those of a For each's iterations stand in where it has none of its own."""
    if not task.nested or notifications.is_subscribed(task.settings, Event.FAILURE):
        return {}
    # An iteration that is never made sends nothing.
    return _picked(task.nested.settings, tuple(Channel)) | {
        "notification_settings": {"no_alert_for_skipped_runs": True}
    }


def _recipient(channel: Channel, name: str) -> str:
    return name if channel is Channel.EMAIL else f"destination {name}"
