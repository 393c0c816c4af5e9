"""What someone may do with an object of the catalog.

A privilege on a catalog or schema holds for all that is in it, and so does owning one. Admins have every privilege.
"""

from collections.abc import Iterator

from sqlalchemy import Connection

from headrace.lakehouse import system_catalog
from headrace.lakehouse.catalog import existing
from headrace.lakehouse.names import LEVELS
from headrace.model.access import EVERYONE, Caller
from headrace.model.errors import PermissionDeniedError
from headrace.model.records import Job
from headrace.store import principals
from headrace.store.securables import Kind, Securable

EVERY_PRIVILEGE = "ALL_PRIVILEGES"
# Unity Catalog's name for everyone.
_ACCOUNT_USERS = "account users"
_TO_ENTER = {"catalog": "USE_CATALOG", "schema": "USE_SCHEMA"}


def require(connection: Connection, caller: Caller, privilege: str | None, kind: Kind, name: str) -> None:
    """Also USE CATALOG and USE SCHEMA on the way to it. With no `privilege`, only those, on the object itself too."""
    # The system tables show each caller the jobs that they may view.
    if caller.is_admin or system_catalog.holds(kind, name.lower()):
        return
    held: set[str] = set()
    for each in lineage(connection, kind, name):
        held |= _held_on(connection, caller, each)
        for needed in (_TO_ENTER.get(each.kind), privilege if each.kind == kind else None):
            if needed and needed not in held and EVERY_PRIVILEGE not in held:
                raise PermissionDeniedError(
                    f"User {caller.name} does not have {needed.replace('_', ' ')} on "
                    f"{each.kind.replace('_', ' ').title()} '{each.full_name}'."
                )


def may_manage(connection: Connection, caller: Caller, target: Securable) -> bool:
    """ALL PRIVILEGES does not include this."""
    return caller.is_admin or any(
        "MANAGE" in _held_on(connection, caller, each) for each in lineage(connection, target.kind, target.full_name)
    )


def identity(connection: Connection, name: str) -> Caller:
    """Of a job or a view, which act for someone who is not asking. One who is gone or inactive has no rights."""
    return principals.as_caller(connection, principals.find(connection, name)) or Caller(name)


def job_identity(connection: Connection, job: Job) -> Caller:
    return Caller(job.run_as, is_admin=True, local=True) if job.local else identity(connection, job.run_as)


def lineage(connection: Connection, kind: Kind, name: str) -> Iterator[Securable]:
    """The object's catalog, its schema, and itself."""
    parts = name.split(".")
    for depth, level in enumerate(LEVELS[kind][:-1], 1):
        yield existing(connection, level, ".".join(parts[:depth]))
    yield existing(connection, kind, name)


def _held_on(connection: Connection, caller: Caller, target: Securable) -> set[str]:
    def is_theirs(name: str) -> bool:
        principal = principals.find(connection, EVERYONE if name.casefold() == _ACCOUNT_USERS else name)
        return principal is not None and principal.principal_id in caller.ids

    if is_theirs(target.info["owner"]):
        return {EVERY_PRIVILEGE, "MANAGE"}
    return {each for holder, held in target.info.get("grants", {}).items() if is_theirs(holder) for each in held}
