"""A job's access list, one entry at a time, so that changes made at once all stay."""

from headrace.model.access import Guarded, Principal
from headrace.model.errors import InvalidParameterError
from headrace.service import job_access
from headrace.service.access import require_on_job
from headrace.service.backend import Backend
from headrace.store import permissions, principals


def grants(backend: Backend, job_id: int) -> dict[Principal, str]:
    with backend.database.read() as connection:
        require_on_job(connection, backend.caller, "CAN_VIEW", job_id)
        return permissions.access_list(connection, Guarded.JOB, job_id)


def grant(backend: Backend, job_id: int, name: str, level: str) -> None:
    with backend.database.read() as connection:
        require_on_job(connection, backend.caller, "CAN_MANAGE", job_id)
        principal = principals.find(connection, name)
    if principal is None:
        raise InvalidParameterError(f"There is no user, group or service principal '{name}'.")
    job_access.change_permissions(backend, job_id, [_entry(principal, level)], replace_all=False)


def revoke(backend: Backend, job_id: int, principal_id: int) -> bool:
    """Tells whether the caller may still see the job."""
    with backend.database.write() as connection:
        require_on_job(connection, backend.caller, "CAN_MANAGE", job_id)
        levels = permissions.access_list(connection, Guarded.JOB, job_id)
        kept = [_entry(each, level) for each, level in levels.items() if each.principal_id != principal_id]
        job_access.set_levels(connection, backend.caller, job_id, kept, replace_all=True)
        return permissions.allows(connection, backend.caller, Guarded.JOB, "CAN_VIEW", job_id)


def _entry(principal: Principal, level: str) -> dict[str, str]:
    return {principal.kind.value: principal.name, "permission_level": level}
