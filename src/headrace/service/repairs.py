"""What a repair would do, found by the rules that would carry it out."""

from dataclasses import dataclass, replace

from headrace.engine.commands import RepairRun
from headrace.model import states
from headrace.model.plan import JobPlan
from headrace.model.records import Round, RunType
from headrace.rules import job_edits, selection
from headrace.rules.live_run import LiveRun
from headrace.rules.overrides import check_overrides
from headrace.rules.progress import Progress
from headrace.rules.reference_values import Site
from headrace.rules.step import Step
from headrace.service.backend import Backend
from headrace.service.history import RunHistory
from headrace.service.plans import plan_of
from headrace.store import jobs


@dataclass(frozen=True)
class Preview:
    rerun: list[str]
    kept: list[str]
    edited: bool
    """The job has changed since it ran, and the repair takes it as it is now."""


def plan_for_repair(backend: Backend, history: RunHistory) -> JobPlan:
    if history.run.run_type is not RunType.JOB_RUN:
        return history.plan
    with backend.database.read() as connection:
        return plan_of(connection, jobs.load_job(connection, history.run.job_id or 0).snapshot)


def preview(history: RunHistory, plan: JobPlan, repair: RepairRun) -> Preview:
    run = history.run
    before = LiveRun.of(run, history.plan, history.attempts)
    chosen = selection.repair_selection(
        before, plan, tasks=repair.tasks, all_failed=repair.all_failed, dependents=repair.dependents
    )
    check_overrides(plan, job_edits.checked_overrides(repair.overrides))
    trial = Round(len(run.rounds), 0, "", repair.overrides, 0, states.RUNNING)
    live = LiveRun.of(replace(run, rounds=[*run.rounds, trial]), plan, history.attempts)
    step = Step(0, Site(0, ""), max(before.attempts))
    Progress(live, step).prepare(chosen, {*repair.tasks, *selection.named_in(run.only)})
    rerun = [key for key in plan.tasks if not live.latest[key].status.final]
    kept = [key for key in plan.tasks if live.latest[key].status.succeeded]
    return Preview(rerun, kept, plan.settings != history.plan.settings)
