"""A run as it stood at the end of one round: the original, or a repair."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from headrace.model.records import Attempt
from headrace.model.states import Result
from headrace.service.history import RunHistory
from headrace.web.graph import Line
from headrace.web.words import duration, look, run_url


class Layer:
    def __init__(self, history: RunHistory, number: int) -> None:
        self.history = history
        self.round = history.run.rounds[number]
        self.plan = history.plan_of(number)
        standing = history.standing(number)
        self.attempts = {key: standing[key] for key in self.plan.tasks if key in standing}
        """Each task's latest, in the order of the dependencies. A run that was skipped has none."""

    @cached_property
    def focus(self) -> str:
        """The task to show first, in a graph that does not fit."""
        attempts = self.attempts.values()
        failed = (each for each in attempts if each.status.result in (Result.FAILED, Result.TIMEDOUT))
        running = (each for each in attempts if each.status.in_progress)
        return next((each.task_key for group in (failed, running) for each in group), "")

    def is_kept(self, attempt: Attempt) -> bool:
        return attempt.round < self.round.number

    def iterations(self, attempt: Attempt) -> list[Attempt]:
        """Those that need a look come first."""
        found = self.history.standing_iterations(attempt)
        return sorted(found, key=lambda each: (not each.status.failed, not each.status.in_progress))

    def node(self, key: str) -> tuple[str, str, str, str]:
        """For the graph: a task's address, a few words, its shape, and why it did not run."""
        attempt = self.attempts[key]
        address = run_url(self.history.run, attempt.attempt_id)
        return address, self._summary(attempt), look(attempt.status).shape, self.history.why(attempt)

    def line_classes(self, lines: Sequence[Line]) -> tuple[str, ...]:
        return tuple(map(self._line_class, lines))

    def _summary(self, attempt: Attempt) -> str:
        label = look(attempt.status).label
        if attempt.branch:
            return f"Answered {attempt.branch}"
        if iterations := self.history.standing_iterations(attempt):
            ends = Counter(each.status.failed for each in iterations if each.status.failed or each.status.succeeded)
            return f"{ends[bool(ends[True])]} of {len(iterations)} {'failed' if ends[True] else 'succeeded'}"
        if self.is_kept(attempt) and attempt.resolved is not None:
            return f"{label} earlier"
        if attempt.retry:
            return f"{label} · try {attempt.retry + 1}"
        ran = attempt.status.final and attempt.resolved is not None
        return f"{label} · {duration(attempt.end_time - attempt.start_time)}" if ran else label

    def _line_class(self, line: Line) -> str:
        answer = line.outcome and line.source in self.attempts and self.attempts[line.source].branch
        return ("taken" if answer == line.outcome else "untaken") if answer else ""
