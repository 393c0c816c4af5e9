"""What a time of faults left behind, and the promises that it must show were kept."""

from collections import Counter
from dataclasses import dataclass

from tests.support.commands import state


@dataclass
class Evidence:
    acknowledged: list
    """The ids that clients were given."""
    runs: list
    """All that the API lists."""
    marks: list
    """What tasks wrote to a file by themselves: a kind, their attempt's id, and a detail."""

    def marked(self, kind):
        return [(attempt_id, detail) for each, attempt_id, detail in self.marks if each == kind]

    @property
    def attempts(self):
        return {task["run_id"]: task for run in self.runs for task in run["tasks"]}


def is_given_up(attempt):
    return attempt["state"]["life_cycle_state"] == "INTERNAL_ERROR"


def every_acknowledged_run_ends(evidence):
    asked = [run["run_id"] for run in evidence.runs if run["trigger"] == "ONE_TIME"]
    assert sorted(asked) == sorted(evidence.acknowledged)
    assert {run["state"].get("result_state") for run in evidence.runs} == {"SUCCESS"}


def no_attempt_starts_twice(evidence):
    starts, attempts = Counter(attempt_id for attempt_id, _ in evidence.marked("start")), evidence.attempts
    assert set(starts) <= set(attempts)
    for attempt_id, attempt in attempts.items():
        assert starts[attempt_id] in ({0, 1} if is_given_up(attempt) else {1}), attempt
        assert is_given_up(attempt) or state(attempt) == "SUCCESS", attempt


def no_schedule_fires_twice(evidence):
    due_times = [run["job_parameters"][0]["value"] for run in evidence.runs if run["trigger"] == "PERIODIC"]
    assert len(set(due_times)) == len(due_times) > 1


def only_results_of_nodes_that_were_kept_count(evidence):
    attempts = evidence.attempts
    # The test saw each of these given up while its node had, or could still get, a result.
    for attempt_id, _ in evidence.marked("given-up"):
        assert is_given_up(attempts[attempt_id]), attempts[attempt_id]
    for _, source in evidence.marked("read"):
        assert not is_given_up(attempts[int(source)]), attempts[int(source)]
    for run in evidence.runs:
        counted = Counter(task["task_key"] for task in run["tasks"] if not is_given_up(task))
        assert counted == Counter({task["task_key"] for task in run["tasks"]}), run


PROMISES = [
    every_acknowledged_run_ends,
    no_attempt_starts_twice,
    no_schedule_fires_twice,
    only_results_of_nodes_that_were_kept_count,
]
