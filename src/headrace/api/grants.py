"""Unity Catalog's routes for grants, and those by which a task asks what it may do."""

from pydantic import Field

from headrace.api.reading import Acting, Body, router
from headrace.lakehouse.names import LEVELS
from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json
from headrace.service import grants, unity_catalog
from headrace.service.backend import Backend
from headrace.store.securables import Kind

routes = router("", "Unity Catalog")

_GRANTS = "/api/2.1/unity-catalog/permissions/{securable_type}/{name}"


class GrantChange(Body):
    principal: str
    add: list[str] = Field(default_factory=list)
    remove: list[str] = Field(default_factory=list)


class GrantChanges(Body):
    changes: list[GrantChange] = Field(default_factory=list)


@routes.get(_GRANTS)
def get_grants(backend: Acting, securable_type: str, name: str, principal: str = "") -> Json:
    found = grants.grants_on(backend, _kind_of(backend, securable_type, name), name)
    return _grants_body({holder: held for holder, held in found.items() if principal in ("", holder)})


@routes.patch(_GRANTS)
def change_grants(backend: Acting, securable_type: str, name: str, body: GrantChanges) -> Json:
    changes = [change.model_dump() for change in body.changes]
    return _grants_body(grants.change_grants(backend, _kind_of(backend, securable_type, name), name, changes))


@routes.get("/headrace/v1/access", include_in_schema=False)
def check_privilege(backend: Acting, kind: str, name: str, privilege: str | None = None, view: str = "") -> Json:
    grants.require(backend, privilege, _kind_of(backend, kind, name), name, through_view=view)
    return {"is_admin": backend.caller.is_admin}


@routes.get("/headrace/v1/path-access", include_in_schema=False)
def check_path(backend: Acting, path: str, writing: bool, view: str = "") -> Json:
    grants.require_on_path(backend, path, writing=writing, through_view=view)
    return {"is_admin": backend.caller.is_admin}


def _kind_of(backend: Backend, securable_type: str, name: str) -> Kind:
    # Unity Catalog counts a registered model as a function.
    if securable_type.lower() == "function" and unity_catalog.exists(backend, "model", name):
        return "model"
    for kind in LEVELS:
        if kind == securable_type.lower():
            return kind
    raise InvalidParameterError(f"Headrace has grants on {', '.join(LEVELS)}, and not on {securable_type[:100]}.")


def _grants_body(found: dict[str, list[str]]) -> Json:
    return {"privilege_assignments": [{"principal": holder, "privileges": held} for holder, held in found.items()]}
