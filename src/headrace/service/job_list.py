"""The jobs that the caller may see, each with its triggers and latest runs."""

from collections import defaultdict
from dataclasses import dataclass

from headrace.model.triggers import JobTrigger
from headrace.rules.triggers import firing
from headrace.service.backend import Backend
from headrace.service.runs import has_an_engine_for
from headrace.store import job_search, jobs, triggers
from headrace.store.job_search import Found, JobFilter, RecentRun

_RECENT_RUNS = 5


@dataclass(frozen=True)
class Listed:
    job: Found
    triggers: list[JobTrigger]
    next_fire_time: int | None
    recent: list[RecentRun]
    may_run: bool


def list_jobs(backend: Backend, wanted: JobFilter, *, offset: int, limit: int) -> list[Listed]:
    with backend.database.read() as connection:
        found = job_search.find_jobs(connection, backend.caller, wanted, offset=offset, limit=limit)
        job_ids = [job.job_id for job in found]
        recent = job_search.recent_runs(connection, job_ids, _RECENT_RUNS)
        runnable = job_search.runnable(connection, backend.caller, job_ids)
        if backend.without_server:
            runnable = {each for each in runnable if has_an_engine_for(backend, jobs.load_job(connection, each))}
        by_job = defaultdict(list)
        for trigger in triggers.of_jobs(connection, job_ids):
            by_job[trigger.job_id].append(trigger)
    now = backend.clock()
    return [
        Listed(job, by_job[job_id], _next_fire(by_job[job_id], now), recent.get(job_id, []), job_id in runnable)
        for job_id, job in zip(job_ids, found, strict=True)
    ]


def _next_fire(of_job: list[JobTrigger], now: int) -> int | None:
    waits = (firing.wait_of(trigger, now, job_is_full=False) for trigger in of_job)
    return min((wait.until for wait in waits if wait and wait.until), default=None)
