"""The grants that a deployed bundle gives on its catalogs, schemas and volumes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from headrace.lakehouse.catalog import existing
from headrace.lakehouse.names import LEVELS, full_name
from headrace.model.access import Caller
from headrace.model.deployment import Deployment
from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json
from headrace.service.grants import require_owner
from headrace.store import securables
from headrace.store.securables import Kind


class Regrant(NamedTuple):
    kind: Kind
    name: str
    privileges: dict[str, list[str]]


def declared(deployment: Deployment) -> Iterator[tuple[Kind, str, Json]]:
    """With their full names."""
    wanted: dict[Kind, list[Json]] = {
        # A schema brings its catalog with it.
        "catalog": [*deployment.catalogs, *({"name": each.get("catalog_name")} for each in deployment.schemas)],
        "schema": deployment.schemas,
        "volume": deployment.volumes,
    }
    for kind, requests in wanted.items():
        for each in requests:
            containers = (each.get(f"{level}_name") for level in LEVELS[kind][:-1])
            yield kind, full_name(kind, *containers, each.get("name")), each


def rehearse_grants(connection: Connection, caller: Caller, deployment: Deployment) -> list[Regrant]:
    """Gives those that differ. They are written too, since a job's trigger may depend on them."""
    differing = []
    for kind, name, request in declared(deployment):
        if request.get("grants"):
            old, wanted = existing(connection, kind, name), _by_principal(request["grants"])
            if _folded(old.info.get("grants", {})) != _folded(wanted):
                require_owner(connection, caller, old, "change the grants on")
                securables.update(connection, replace(old, info=old.info | {"grants": wanted}))
                differing.append(Regrant(kind, name, wanted))
    return differing


def _by_principal(grants: list[Json]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    try:
        for grant in grants:
            privileges = (each.upper().replace(" ", "_") for each in grant.get("privileges", ()))
            wanted.setdefault(grant["principal"].strip(), []).extend(privileges)
    except (AttributeError, KeyError, TypeError):
        raise InvalidParameterError("Each grant needs a principal and a list of privileges.") from None
    return wanted


def _folded(grants: dict[str, list[str]]) -> set[tuple[str, str]]:
    return {(holder.casefold(), privilege) for holder, held in grants.items() for privilege in held}
