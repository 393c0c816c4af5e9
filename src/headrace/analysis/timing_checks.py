"""The checks of schedules, timeouts and retries."""

from collections.abc import Iterator

from headrace.analysis.calendars import next_skipped_fire, shortest_gap_ms
from headrace.analysis.code.facts import ANY, Does, Fact, may_be_same_table
from headrace.analysis.code.reading import Code
from headrace.analysis.subject import Hazard, Subject
from headrace.analysis.worst_case import length, worst_case
from headrace.model.plan import CONDITION
from headrace.model.triggers import TIMED, Kind
from headrace.rules import auto_repair, rollback


def worst_case_overlap(job: Subject) -> Iterator[Hazard]:
    for path, trigger in job.triggers(*TIMED):
        worst, gap = worst_case(job.plan, job.scenarios.plain), shortest_gap_ms(trigger, job.now)
        if gap and worst.span.ms > gap:
            cause = f"timeouts and retries of {' > '.join(worst.path)}" if worst.path else "the job's timeout"
            if job.plan.max_concurrent_runs > 1:
                outcome = "runs work on the same data at once"
            else:
                outcome = "the next run waits in the queue" if job.plan.queues else "the next run is skipped"
            yield Hazard(
                path,
                None,
                f"A run can take {length(worst.span.ms)}{'' if worst.span.limited else ' or more'} ({cause}), but "
                f"fires can be {length(gap)} apart. Then {outcome}.",
                f"Lower the timeouts or retries, set the job's timeout_seconds to {gap // 1000}, or fire less often.",
            )


def dst_skip(job: Subject) -> Iterator[Hazard]:
    for path, trigger in job.triggers(Kind.SCHEDULE):
        if lost := next_skipped_fire(trigger, job.now):
            yield Hazard(
                (*path, "quartz_cron_expression"),
                None,
                f"On {lost:%Y-%m-%d} the clocks of {trigger.body['timezone_id']} skip {lost:%H:%M}, so that run "
                f"never starts, and nothing reports it.",
                "Choose an hour that the clocks do not skip, or the time zone UTC.",
            )


def timeout_not_retried(job: Subject) -> Iterator[Hazard]:
    for task in job.tasks:
        # An explicit `false` is a decision.
        if task.timeout_ms and task.settings.get("max_retries") and "retry_on_timeout" not in task.settings:
            yield Hazard(
                job.at(task.key, "timeout_seconds"),
                task.key,
                f"{task.key} has retries, but an attempt that times out gets none.",
                "Set retry_on_timeout to true, or to false if that is meant.",
            )


def unlimited_retries(job: Subject) -> Iterator[Hazard]:
    for task in job.tasks:
        is_ended = job.plan.timeout_ms or (
            task.key in job.plan.nested and job.plan.task(job.plan.outer_key(task.key)).timeout_ms
        )
        if task.settings.get("max_retries") == -1 and task.kind != CONDITION and not is_ended:
            yield Hazard(
                job.at(task.key, "max_retries"),
                task.key,
                f"{task.key} is retried for ever, so a lasting fault never fails the run or sends its on_failure.",
                "Set max_retries to a number, give the job timeout_seconds, or make a stream's job continuous.",
            )


def non_idempotent_retry(job: Subject) -> Iterator[Hazard]:
    if rollback.is_on(job.plan.settings):
        return
    repeats_all = job.plan.task_retry_mode == "ON_FAILURE" or auto_repair.allowed_repairs(job.plan.settings)
    for task in job.tasks:
        if repeats_all or task.settings.get("max_retries"):
            for append in _bare_appends(job.code[task.key]):
                yield Hazard(
                    append,
                    task.key,
                    f"{task.key} is retried, and appends{'' if append.name == ANY else f' to {append.name}'}. If an "
                    f"attempt fails after this write, the next adds the same rows again.",
                    "Use MERGE or an overwrite with replaceWhere, or delete the run's rows first. "
                    'On Headrace, the job tag headrace.rollback: "true" undoes the write.',
                )


def _bare_appends(code: Code) -> Iterator[Fact]:
    """Those to a table that was not cleared before. The order of calls to functions is not known."""
    cleared = {fact.name for fact in code.that(Does.CLEAR) if fact.function}
    cleared_anywhere = {fact.name for fact in code.that(Does.CLEAR)}
    for fact in code.facts:
        if fact.does is Does.CLEAR:
            cleared.add(fact.name)
        elif fact.does is Does.APPEND and not any(
            may_be_same_table(fact.name, each) for each in (cleared_anywhere if fact.function else cleared)
        ):
            yield fact
