"""Opening a job in the editor, and saving it without undoing what someone else has saved meanwhile."""

from dataclasses import dataclass

from sqlalchemy import Connection

from headrace.model.access import Guarded
from headrace.model.errors import ConflictError, InvalidStateError
from headrace.model.json import Json
from headrace.model.records import Job
from headrace.service.access import require_on_job
from headrace.service.backend import Backend
from headrace.service.job_drafts import settings_of
from headrace.service.jobs import announce_change, delete_job, save_settings
from headrace.store import destinations, jobs, permissions, saved_queries
from headrace.store.pages import Window

_OFFERED = Window(limit=2_000)


@dataclass(frozen=True)
class Opened:
    settings: Json
    version: str = ""
    lock: str = ""
    """Why nobody can change it in the editor."""
    may_manage: bool = True


def open_job(backend: Backend, job_id: int) -> Opened:
    with backend.database.read() as connection:
        job, settings = _load(connection, backend, "CAN_VIEW", job_id)
        may_manage = permissions.allows(connection, backend.caller, Guarded.JOB, "CAN_MANAGE", job_id)
    return Opened(settings, job.snapshot, _lock(job, settings), may_manage)


def choices(backend: Backend) -> dict[str, list[tuple[str, str]]]:
    """What a job can name, as pairs of an id and a name."""
    with backend.database.read() as connection:
        found = {
            "jobs": [
                (str(job.job_id), f"{job.name[:100]} ({job.job_id})")
                for job in jobs.list_jobs(connection, backend.caller, _OFFERED, name=None)
            ],
            "queries": [
                (query.query_id, query.fields["display_name"])
                for query in saved_queries.visible(connection, backend.caller, _OFFERED)
            ],
            "destinations": [
                (each.destination_id, each.display_name) for each in destinations.listed(connection, _OFFERED)
            ],
        }
    return {kind: sorted(pairs, key=lambda pair: pair[1].casefold()) for kind, pairs in found.items()}


def save_draft(backend: Backend, job_id: int, draft: Json, version: str) -> None:
    """`draft` has been reviewed, and `version` is the one that it began from."""
    with backend.database.write() as connection:
        job, current = _load(connection, backend, "CAN_MANAGE", job_id)
        _refuse_if_locked(job, current)
        settings = settings_of(draft, current)
        # Before the versions are compared, so that a save whose answer was lost can be repeated.
        if settings == current:
            return
        if job.snapshot != version:
            raise ConflictError("Someone else has saved this job since you opened it.")
        save_settings(connection, backend, job, settings)
    announce_change(backend, job_id)


def delete_unless_locked(backend: Backend, job_id: int) -> None:
    with backend.database.read() as connection:
        _refuse_if_locked(*_load(connection, backend, "CAN_MANAGE", job_id))
    delete_job(backend, job_id)


def _load(connection: Connection, backend: Backend, level: str, job_id: int) -> tuple[Job, Json]:
    require_on_job(connection, backend.caller, level, job_id)
    job = jobs.load_job(connection, job_id)
    return job, jobs.load_snapshot(connection, job.snapshot)


def _refuse_if_locked(job: Job, settings: Json) -> None:
    if reason := _lock(job, settings):
        raise InvalidStateError(f"This job is locked. {reason}")


def _lock(job: Job, settings: Json) -> str:
    if job.local:
        return "It was saved by headrace run, which reads it from its bundle each time. Change the bundle."
    if settings.get("edit_mode") != "UI_LOCKED":
        return ""
    if "deployment" in settings:
        return "It was deployed from a bundle, and the next deploy would undo a change made here. Change the bundle."
    return "Its edit_mode is UI_LOCKED. Change it with the tool that made it."
