"""A job as people see it: its settings, what they may do with it, and its runs task by task."""

from dataclasses import dataclass

from headrace.model.access import Guarded
from headrace.model.plan import JobPlan, plan_job
from headrace.model.records import Job, Run, RunType
from headrace.service.access import require_on_job
from headrace.service.backend import Backend
from headrace.service.plans import plan_of
from headrace.service.runs import has_an_engine_for
from headrace.store import jobs, permissions, run_matrix, run_search
from headrace.store.pages import Window
from headrace.store.run_matrix import Cell
from headrace.store.run_search import RunFilter


@dataclass(frozen=True)
class JobView:
    job_id: int
    name: str
    saved: Job | None
    """None if only runs have this id: the job was deleted, or the run was submitted."""
    submitted: bool
    plan: JobPlan
    """Empty if there is no saved job."""
    may_run: bool
    may_manage: bool


@dataclass(frozen=True)
class Matrix:
    task_count: int
    """Of those that match, on every page."""
    keys: list[str]
    cells: dict[tuple[int, str], Cell]
    """By run and task."""


def job_view(backend: Backend, job_id: int) -> JobView:
    caller = backend.caller
    with backend.database.read() as connection:
        require_on_job(connection, caller, "CAN_VIEW", job_id)
        may_manage = permissions.allows(connection, caller, Guarded.JOB, "CAN_MANAGE", job_id)
        if not jobs.find_job(connection, job_id):
            for run in run_search.list_runs(connection, caller, Window(1), RunFilter(job_id)):
                submitted = run.run_type is RunType.SUBMIT_RUN
                return JobView(job_id, run.name, None, submitted, plan_job({}), False, may_manage)
        job = jobs.load_job(connection, job_id)
        may_run = permissions.allows(connection, caller, Guarded.JOB, "CAN_MANAGE_RUN", job_id)
        may_run &= has_an_engine_for(backend, job)
        return JobView(job_id, job.name, job, False, plan_of(connection, job.snapshot), may_run, may_manage)


def runs_of(backend: Backend, job: JobView, window: Window) -> list[Run]:
    with backend.database.read() as connection:
        return run_search.list_runs(connection, backend.caller, window, RunFilter(job.job_id))


def matrix(backend: Backend, job: JobView, runs: list[Run], *, text: str, offset: int, limit: int) -> Matrix:
    """`runs` come from `runs_of`. The job's tasks come first, and then those that only these runs have."""
    current = job.saved and job.saved.snapshot
    of_other_settings = [run.run_id for run in runs if any(each.snapshot != current for each in run.rounds)]
    with backend.database.read() as connection:
        every_key = dict.fromkeys([*job.plan.tasks, *run_matrix.task_keys(connection, of_other_settings)])
        matching = [key for key in every_key if text.casefold() in key.casefold()]
        keys = matching[offset : offset + limit]
        return Matrix(len(matching), keys, run_matrix.cells(connection, [run.run_id for run in runs], keys))
