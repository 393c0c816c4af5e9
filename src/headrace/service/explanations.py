"""Why a run went as it did, and what can be told of a stored job, for whoever may view them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from headrace.analysis.check import Finding, check_job
from headrace.analysis.code.reading import CodeReader, UnreadableError
from headrace.analysis.explanation import JobExplanation, explain_job
from headrace.analysis.subject import Subject
from headrace.lakehouse import disk
from headrace.lakehouse.workspace_tree import ObjectType, Tree, parse
from headrace.model.errors import HeadraceError
from headrace.model.plan import NOTEBOOK
from headrace.model.records import Attempt
from headrace.model.states import Status
from headrace.model.triggers import JobTrigger
from headrace.service import runs
from headrace.service.access import require_on_job
from headrace.service.backend import Backend
from headrace.service.calls import remote_and_repeatable
from headrace.service.history import RunHistory
from headrace.service.plans import plan_of
from headrace.service.trigger_reports import triggers_of
from headrace.service.workspace_access import allows
from headrace.store import jobs

TASKS_PER_PAGE = 50


@dataclass(frozen=True)
class AttemptExplanation:
    task: str
    iteration: int | None
    attempt_id: int
    state: str
    reason: str


@dataclass(frozen=True)
class RunExplanation:
    run_id: int
    name: str
    state: str
    message: str
    tasks: list[AttemptExplanation]
    """Every attempt, task by task and then oldest first."""


@remote_and_repeatable
def explain_run(backend: Backend, run_id: int) -> RunExplanation:
    history = runs.history_of(backend, run_id)
    run, order = history.run, {key: place for place, key in enumerate(history.plan.tasks)}
    attempts = sorted(history.task_attempts, key=lambda each: order.get(each.task_key, len(order)))
    tasks = [_explained(history, each) for outer in attempts for each in (outer, *history.iterations_of(outer))]
    return RunExplanation(run.run_id, run.name, _state(run.status), run.status.message, tasks)


@remote_and_repeatable
def explain_stored_job(backend: Backend, job_id: int, page: int) -> JobExplanation:
    """With one page of its tasks, from 1."""
    return _page(*_stored(backend, job_id), page)


def review(backend: Backend, job_id: int, page: int) -> tuple[JobExplanation, list[Finding], list[str]]:
    """Also the findings, and what could not be checked."""
    job, triggers = _stored(backend, job_id)
    findings = check_job(job.plan.name, job)
    return _page(job, triggers, page), findings, list(dict.fromkeys(job.gaps))


def _page(job: Subject, triggers: list[JobTrigger], page: int) -> JobExplanation:
    return explain_job(job, triggers, list(job.plan.tasks)[(page - 1) * TASKS_PER_PAGE : page * TASKS_PER_PAGE])


def _stored(backend: Backend, job_id: int) -> tuple[Subject, list[JobTrigger]]:
    now = backend.clock()
    with backend.database.read() as connection:
        require_on_job(connection, backend.caller, "CAN_VIEW", job_id)
        job = jobs.load_job(connection, job_id)
        plan, triggers = plan_of(connection, job.snapshot), triggers_of(connection, job, now)
    return Subject(plan, CodeReader(partial(_locate, backend)), now), triggers


def _locate(backend: Backend, path: str, kind: str) -> tuple[Path, str]:
    """With the viewer's rights and not the job's, since a finding quotes the code."""
    try:
        with disk.faults(path), backend.database.read() as connection:
            tree = Tree(backend.home, connection)
            entry = tree.find(parse(path))
            wanted = ObjectType.NOTEBOOK if kind == NOTEBOOK else ObjectType.FILE
            if entry and entry.kind is wanted and allows(tree, backend.caller, "CAN_READ", entry.stored):
                return tree.file(entry.stored), disk.spelled(("Workspace", *entry.stored))
    except HeadraceError:
        pass
    raise UnreadableError("it is not in the workspace, or you may not read it")


def _explained(history: RunHistory, attempt: Attempt) -> AttemptExplanation:
    state, reason = _state(attempt.status), history.explain(attempt)
    return AttemptExplanation(attempt.task_key, attempt.iteration, attempt.attempt_id, state, reason)


def _state(status: Status) -> str:
    return str(status.result or status.life_cycle)
