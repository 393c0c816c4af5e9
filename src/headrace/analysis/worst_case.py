"""How long a run can take, from its timeouts and retries. Waits for a slot or in the queue are left out."""

from dataclasses import dataclass
from math import ceil

from headrace.analysis.dry_run import DryRun
from headrace.model import states
from headrace.model.plan import CONDITION, JobPlan, TaskPlan
from headrace.model.records import Attempt
from headrace.model.states import Result
from headrace.rules.for_each import parse_inputs
from headrace.rules.references import references_in
from headrace.rules.retry import retry_time

_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


@dataclass(frozen=True)
class Span:
    ms: int
    """If it has no limit, what the limits that are set add up to."""
    limited: bool


@dataclass(frozen=True)
class WorstCase:
    span: Span
    path: list[str]
    """The tasks that add up to it. Empty if the job's own timeout decides."""
    of_tasks: dict[str, Span]


def worst_case(plan: JobPlan, plain: DryRun) -> WorstCase:
    spans = {key: _span(task) for key, task in plan.tasks.items() if plain.latest[key].status.result != Result.DISABLED}
    ends: dict[str, tuple[int, str | None]] = {}
    for key in plan.tasks:
        before = max(plan.parents[key], key=lambda parent: ends[parent][0], default=None)
        ends[key] = (ends[before][0] if before else 0) + (spans[key].ms if key in spans else 0), before
    last = max(ends, key=lambda key: ends[key][0], default=None)
    whole = Span(ends[last][0] if last else 0, all(span.limited for span in spans.values()))
    if (capped := _capped(whole, plan.timeout_ms)) != whole:
        return WorstCase(capped, [], spans)
    path = []
    while last:
        path.append(last)
        last = ends[last][1]
    return WorstCase(whole, [key for key in reversed(path) if key in spans and spans[key].ms], spans)


def length(milliseconds: int) -> str:
    """Such as `1h 30m`."""
    seconds, parts = ceil(milliseconds / 1000), []
    for unit, size in _UNITS:
        count, seconds = divmod(seconds, size)
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts) or "0s"


def _span(task: TaskPlan) -> Span:
    if task.kind == CONDITION:
        return Span(0, True)
    if task.nested:
        return _capped(_iterations(task, _span(task.nested)), task.timeout_ms)
    # Each attempt fails at its last moment, so it is retried even where a timeout is not.
    first = Attempt(0, 0, task.key, 0, 0, 0, states.WORKLOAD_FAILED, end_time=task.timeout_ms)
    between_starts = retry_time(task, first, serverless_retry=False) or 0
    retries = task.settings.get("max_retries", 0)
    return Span(max(retries, 0) * between_starts + task.timeout_ms, task.timeout_ms > 0 and retries >= 0)


def _iterations(task: TaskPlan, each: Span) -> Span:
    if any(references_in(task.body["inputs"])):
        return Span(each.ms, False)
    waves = ceil(len(parse_inputs(task.body["inputs"])) / task.body.get("concurrency", 1))
    return Span(waves * each.ms, each.limited or not waves)


def _capped(span: Span, timeout_ms: int) -> Span:
    return Span(timeout_ms, True) if timeout_ms and (timeout_ms < span.ms or not span.limited) else span
