"""All that is stored of one run, for reading."""

from collections import defaultdict

from headrace.model.errors import InvalidParameterError, InvalidStateError
from headrace.model.json import Json
from headrace.model.plan import JobPlan, TaskPlan
from headrace.model.records import Attempt, Run
from headrace.rules.reasons import why, why_it_ran


class RunHistory:
    def __init__(
        self, run: Run, attempts: list[Attempt], plans_by_round: list[JobPlan], commits: dict[int, str]
    ) -> None:
        self.run = run
        self.attempts = attempts
        """Oldest first."""
        self._plans = plans_by_round
        self._commits = commits
        self.plan = self._plans[-1]
        self.task_attempts = [attempt for attempt in attempts if attempt.iteration is None]
        self.latest = {attempt.task_key: attempt for attempt in self.task_attempts}
        self._standing = {len(self._plans) - 1: self.latest}
        self._iterations: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            if attempt.iteration is not None:
                self._iterations[attempt.task_key].append(attempt)

    def attempt(self, attempt_id: int) -> Attempt:
        return next(each for each in self.attempts if each.attempt_id == attempt_id)

    def attempt_with_output(self, run_or_attempt_id: int) -> Attempt:
        """The run of a job with one task stands for that task."""
        if run_or_attempt_id != self.run.run_id:
            return self.attempt(run_or_attempt_id)
        if len(self.plan.tasks) > 1:
            raise InvalidParameterError(
                "Retrieving the output of runs with multiple tasks is not supported. "
                "Please retrieve the output of each individual task run instead."
            )
        if not self.latest:
            raise InvalidStateError(f"Run {self.run.run_id} has no output. {self.run.status.message}")
        return self.task_attempts[-1]

    def standing(self, round_number: int) -> dict[str, Attempt]:
        """The latest attempt of each task when that round ended, or now."""
        if round_number not in self._standing:
            so_far = (attempt for attempt in self.task_attempts if attempt.round <= round_number)
            self._standing[round_number] = {attempt.task_key: attempt for attempt in so_far}
        return self._standing[round_number]

    def why(self, attempt: Attempt) -> str:
        """Why it waits, or did not run. Empty if it has started."""
        return why(self.task_of(attempt), attempt, self.standing(attempt.round), self.run.rounds[attempt.round].status)

    def explain(self, attempt: Attempt) -> str:
        """Why it ran, waits, or did not run."""
        return self.why(attempt) or why_it_ran(self.task_of(attempt), attempt, self.standing(attempt.round))

    def last_try(self, attempt: Attempt) -> Attempt:
        """For a retry that has not started, the attempt that failed before it."""
        if not attempt.retry or attempt.resolved is not None:
            return attempt
        wanted = attempt.first_attempt_id, attempt.number - 1
        return next(each for each in self.attempts if (each.first_attempt_id, each.number) == wanted)

    def plan_of(self, round_number: int) -> JobPlan:
        return self._plans[round_number]

    def settings_of(self, round_number: int) -> Json:
        return self._plans[round_number].settings

    def git_source(self, round_number: int) -> Json:
        """As a part of a reply, with the commit once a task has found it."""
        source, commit = self.settings_of(round_number).get("git_source"), self._commits.get(round_number)
        snapshot = {"git_snapshot": {"used_commit": commit}} if commit else {}
        return {"git_source": source | snapshot} if source else {}

    def task_of(self, attempt: Attempt) -> TaskPlan:
        """With the settings that it had in the attempt's round."""
        return self._plans[attempt.round].task(attempt.task_key)

    def iterations_of(self, outer: Attempt) -> list[Attempt]:
        """The attempts that this attempt of a For each made, by index and then oldest first."""
        own = (each for each in self._all_iterations(outer) if each.loop_attempt_id == outer.attempt_id)
        return sorted(own, key=lambda each: each.iteration or 0)

    def standing_iterations(self, outer: Attempt) -> list[Attempt]:
        """The latest attempt of each iteration, with the successes that a repair kept."""
        if not self.iterations_of(outer):
            return []
        so_far = (each for each in self._all_iterations(outer) if (each.loop_attempt_id or 0) <= outer.attempt_id)
        return list({each.iteration: each for each in so_far}.values())

    def _all_iterations(self, outer: Attempt) -> list[Attempt]:
        nested = self.task_of(outer).nested
        return self._iterations[nested.key] if nested else []
