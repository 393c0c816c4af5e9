"""File arrival triggers: what one may watch, and a trial of its location."""

from sqlalchemy import Connection

from headrace.lakehouse import privileges
from headrace.model.errors import HeadraceError, InvalidStateError
from headrace.model.json import Json
from headrace.model.records import Job
from headrace.service.backend import Backend
from headrace.triggers.file_targets import refuse_tables, require_readable


def check_location(connection: Connection, backend: Backend, _job: Job, body: Json) -> None:
    require_readable(connection, backend.home, body["url"], backend.caller)
    refuse_tables(connection, backend.home, body["url"])


def try_location(backend: Backend, job: Job, body: Json) -> Json:
    """Changes nothing. Gives the count of `files` and, if there are any, the `newest_path` with its `newest_time`."""
    from headrace.triggers.files import survey
    from headrace.triggers.lookout import explained

    with backend.database.read() as connection:
        check_location(connection, backend, job, body)
        require_readable(connection, backend.home, body["url"], privileges.job_identity(connection, job))
    try:
        return survey(backend.home, body["url"])
    except HeadraceError:
        raise
    except Exception as error:
        raise InvalidStateError(f"Cannot list {body['url'][:200]}: {explained(error)}") from error
