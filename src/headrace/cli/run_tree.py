"""Words for the parts of a run's tree."""

import json
from collections.abc import Iterator

from headrace.model.clock import duration
from headrace.model.json import compact
from headrace.model.records import Attempt
from headrace.model.states import LifeCycle, Result, Status
from headrace.service.run_view import Branch

_INPUT_CHARACTERS = 30


def walk(tree: list[Branch], path: str = "") -> Iterator[tuple[str, Branch]]:
    """Each branch with a name that says which Run Job it is under."""
    for branch in tree:
        name = f"{path}{label(branch.latest)}"
        yield name, branch
        yield from walk(branch.below, f"{name} > " if branch.latest.child_run_id else path)


def label(attempt: Attempt) -> str:
    if attempt.input is None:
        return attempt.task_key
    element = compact(json.loads(attempt.input))
    shown = element if len(element) <= _INPUT_CHARACTERS else f"{element[: _INPUT_CHARACTERS - 1]}…"
    return f"{attempt.task_key}[{attempt.iteration}] {shown}"


def state_word(status: Status) -> str:
    return "NOT_RUN" if status.passed_over else str(status.result or status.life_cycle)


def elapsed(attempt: Attempt, now: int) -> str:
    return "" if attempt.resolved is None else duration((attempt.end_time or now) - attempt.start_time)


def remark(attempt: Attempt, now: int) -> str:
    if attempt.branch:
        return f"took the {attempt.branch} branch"
    if attempt.status.life_cycle is LifeCycle.WAITING_FOR_RETRY:
        return f"starts in {duration(attempt.ready_time - now)}"
    if attempt.child_run_id:
        return f"run {attempt.child_run_id}"
    return attempt.status.message if attempt.status.result in (Result.EXCLUDED, Result.DISABLED) else ""
