"""A trigger's fires to come, and a whole trial of it in one call."""

import time

from headrace.model.triggers import TIMED, JobTrigger, Kind
from headrace.rules.triggers import schedules
from headrace.service import statements, trigger_trials
from headrace.service.backend import Backend
from headrace.service.trigger_reports import TriggerReport
from headrace.service.trigger_trials import Finding

_CONDITION_SECONDS = 50
_POLL_SECONDS = 0.05


def next_fires(report: TriggerReport, count: int) -> list[int]:
    """Only the clock's triggers know of more than one."""
    trigger = JobTrigger(0, 0, report.number - 1, Kind(report.kind), report.settings, 0)
    fires: list[int] = []
    fire = report.next_fire_time
    while fire and len(fires) < count:
        fires.append(fire)
        fire = schedules.advance(trigger, fire, fire)[1] if trigger.kind in TIMED else None
    return fires


def try_trigger(backend: Backend, job_id: int, number: int) -> list[Finding]:
    trial = trigger_trials.try_triggers(backend, job_id, number)
    return [*trial.findings, *(_try_condition(backend, job_id, each) for each in trial.conditions)]


def _try_condition(backend: Backend, job_id: int, number: int) -> Finding:
    statement_id = trigger_trials.start_condition(backend, job_id, number)
    deadline = time.monotonic() + _CONDITION_SECONDS
    while not statements.result_of(backend, statement_id).state.final:
        if time.monotonic() > deadline:
            statements.cancel_statement(backend, statement_id)
            reason = f"The SQL condition was stopped after {_CONDITION_SECONDS} s."
            return Finding(number, False, f"{reason} `headrace trigger --test` waits for as long as it takes.")
        time.sleep(_POLL_SECONDS)
    return trigger_trials.judge_condition(backend, job_id, number, statement_id)
