"""What is refused when a table update or model update trigger is saved.

What they watch need not exist yet, since a job is often deployed before the run that makes it. The watcher checks
that the job may read it.
"""

from sqlalchemy import Connection

from headrace.lakehouse.names import full_name
from headrace.lakehouse.view_sources import check_count, sources_of
from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json
from headrace.model.records import Job
from headrace.model.triggers import table_name
from headrace.service.backend import Backend


def check_tables(connection: Connection, backend: Backend, _job: Job, body: Json) -> None:
    names, limit = body["table_names"], backend.quotas.max_tables_per_trigger
    if len(names) > limit:
        raise InvalidParameterError(f"A table update trigger can watch at most {limit} tables, not {len(names)}.")
    check_count([sources_of(connection, table_name(name)) for name in names], limit)


def check_models(_connection: Connection, _backend: Backend, _job: Job, body: Json) -> None:
    if name := body.get("securable_name"):
        parts = name.replace("`", "").split(".")
        full_name("model" if len(parts) == 3 else "schema", *parts)
