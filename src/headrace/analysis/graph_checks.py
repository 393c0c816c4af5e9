"""The checks that dry runs decide."""

from collections.abc import Iterator

from headrace.analysis.dry_run import DryRun
from headrace.analysis.scenarios import UndecidedError
from headrace.analysis.subject import Hazard, Subject
from headrace.model.deliveries import Event
from headrace.model.plan import JobPlan, reachable
from headrace.model.states import Result
from headrace.model.triggers import Kind
from headrace.rules.notifications import is_subscribed
from headrace.rules.reasons import listed

# Each failure that is tried costs a pass over all tasks.
_ATTEMPTS_PER_CHECK = 100_000


def masked_failure(job: Subject) -> Iterator[Hazard]:
    for key, run in _failures(job, _may_be_masked(job.plan), other_answers=True):
        if run.status.succeeded:
            below = reachable([key], job.plan.children) - {key}
            last = [each for each in job.plan.tasks if each in below and not job.plan.children[each]]
            assumed = listed([f"{name} answers {answer}" for name, answer in run.scenario.answers.items()])
            yield Hazard(
                job.at(key),
                key,
                f"If {key} fails{f' and {assumed}' if assumed else ''}, the run still ends as {run.status.result}, "
                f"which counts as a success: a run takes its result from its last tasks"
                f"{f', here {listed(last)}' if last else ''}.",
                f"Add a last task that depends on {key} with run_if ALL_SUCCESS, or make the handler raise.",
            )


def no_failure_notification(job: Subject) -> Iterator[Hazard]:
    path = next((path for path, _ in job.triggers(*Kind)), None)
    if path is None or not job.tasks or is_subscribed(job.plan.settings, Event.FAILURE):
        return
    subject = "a failure"
    if any(is_subscribed(task.settings, Event.FAILURE) for task in job.tasks):
        untold = [key for key, run in _failures(job, list(job.plan.tasks)) if not run.told_of_failure()]
        if not untold:
            return
        subject = f"a failure of {listed(untold)}"
    yield Hazard(
        path,
        None,
        f"The job starts by itself, and nobody is notified of {subject}.",
        "Add on_failure to the job's email_notifications or webhook_notifications.",
    )


def never_runs(job: Subject) -> Iterator[Hazard]:
    """Only the first of a chain is told of."""
    told: set[str] = set()
    for key, task in job.plan.tasks.items():
        try:
            if task.settings.get("disabled") or job.scenarios.in_which_runs(key):
                continue
        except UndecidedError:
            if told.isdisjoint(job.plan.parents[key]):
                job.gaps.append(f"The graph above {key} has too many cases to tell whether it can run.")
            told.add(key)
            continue
        told.add(key)
        if told.isdisjoint(job.plan.parents[key]):
            plain = job.scenarios.plain
            example = plain.why_not(key).removeprefix("Did not run because ")
            is_disabled = plain.latest[key].status.result is Result.DISABLED
            yield Hazard(
                job.at(key, "depends_on"),
                key,
                f"{key} can never run, because {example}"
                if is_disabled
                else f"{key} can never run: no results or answers of the tasks above it meet its run_if {task.run_if}.",
                "Enable the task above it, or disable this one too."
                if is_disabled
                else "Change depends_on or run_if. To join two branches of an If/else, use AT_LEAST_ONE_SUCCESS.",
            )


def _failures(job: Subject, keys: list[str], *, other_answers: bool = False) -> Iterator[tuple[str, DryRun]]:
    """For each task that can be the first to fail, the run in which it does.

    With `other_answers`, one in which a single other answer of an If/else lets the run succeed is preferred.
    """
    scenarios, runs_left = job.scenarios, _ATTEMPTS_PER_CHECK // max(len(job.plan.tasks), 1)
    for key in keys:
        if runs_left <= 0:
            job.gaps.append(f"The job is too large to try the failure of every task. The first left out is {key}.")
            return
        try:
            before = scenarios.in_which_runs(key)
        except UndecidedError:
            continue
        if before is None or before.scenario.failing:
            continue
        run = scenarios.failure_of(key, before)
        questions = run.open_questions[:runs_left] if other_answers and not run.status.succeeded else []
        runs_left -= 1 + len(questions)
        others = (scenarios.play(run.scenario.with_other_answer(each)) for each in questions)
        yield key, next((each for each in others if each.status.succeeded and each.latest[key].status.failed), run)


def _may_be_masked(plan: JobPlan) -> list[str]:
    """Spares the dry run for a task from which plain dependencies lead to a last task. Most tasks are such."""
    disabled = (key for key, task in plan.tasks.items() if task.settings.get("disabled"))
    below_disabled = reachable(disabled, plan.children)
    exposed: set[str] = set()
    for key, task in reversed(list(plan.tasks.items())):
        is_plain = task.run_if == "ALL_SUCCESS" and key not in below_disabled
        if not plan.children[key]:
            exposed.add(key)
        if key in exposed and is_plain and not any(edge.outcome for edge in task.edges):
            exposed.update(plan.parents[key])
    return [key for key in plan.tasks if key not in exposed]
