"""Secret scopes, their secrets and their access lists."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection

from headrace.model import limits
from headrace.model.access import EVERYONE, LEVELS, Caller, Guarded, Principal
from headrace.model.errors import (
    AlreadyExistsError,
    InvalidParameterError,
    LimitExceededError,
    NotFoundError,
    PermissionDeniedError,
)
from headrace.model.json import Json
from headrace.service import access
from headrace.service.backend import Backend
from headrace.service.calls import remote, remote_and_repeatable
from headrace.service.sealing import ready_to_seal, sealer_of
from headrace.store import permissions, principals, secrets
from headrace.store.secrets import Scope

_KIND = Guarded.SECRET_SCOPE
_NAME = re.compile(rf"[\w.@-]{{1,{limits.SECRET_NAME_CHARACTERS}}}", re.ASCII)


def create_scope(backend: Backend, name: str, manager: str | None = None) -> None:
    if manager not in (None, "", EVERYONE):
        raise InvalidParameterError(f"initial_manage_principal can only be the group '{EVERYONE}'.")
    with backend.database.write() as connection:
        _add_scope(connection, backend.caller, name, manager)


@remote_and_repeatable
def scope_names(backend: Backend) -> list[str]:
    """Anyone may see them."""
    with backend.database.read() as connection:
        return [scope.name for scope in secrets.scopes(connection)]


@remote
def delete_scope(backend: Backend, name: str) -> None:
    with backend.database.write() as connection:
        scope = _scope(connection, backend.caller, "MANAGE", name)
        permissions.replace(connection, _KIND, scope.scope_id, {})
        secrets.delete_scope(connection, scope)


@remote_and_repeatable
def put_secret(backend: Backend, scope_name: str, key: str, value: bytes, *, make_scope: bool = False) -> None:
    _check_name("key", key)
    if len(value) > limits.SECRET_BYTES:
        raise InvalidParameterError(f"A secret can be at most {limits.SECRET_BYTES // limits.KIB} KiB.")
    with backend.database.write() as connection:
        if make_scope and not secrets.find_scope(connection, scope_name):
            scope = _add_scope(connection, backend.caller, scope_name, None)
        else:
            scope = _scope(connection, backend.caller, "WRITE", scope_name)
        sealer = ready_to_seal(connection, backend)
        secrets.delete(connection, scope, key)
        if secrets.count(connection, scope) >= limits.SECRETS_PER_SCOPE:
            raise LimitExceededError(f"A scope can hold at most {limits.SECRETS_PER_SCOPE:,} secrets.")
        secrets.insert(connection, sealer.seal(scope.scope_id, key, value), backend.clock())


def get_secret(backend: Backend, scope_name: str, key: str) -> bytes:
    _check_name("key", key)
    with backend.database.read() as connection:
        scope = _scope(connection, backend.caller, "READ", scope_name, missing=_no_secret(scope_name, key))
        secret = secrets.find(connection, scope, key)
    if secret is None:
        raise NotFoundError(_no_secret(scope_name, key))
    return sealer_of(backend).unseal(secret)


@remote_and_repeatable
def updated_times(backend: Backend, scope_name: str) -> dict[str, int]:
    """By key."""
    with backend.database.read() as connection:
        return secrets.updated_times(connection, _scope(connection, backend.caller, "READ", scope_name))


@remote
def delete_secret(backend: Backend, scope_name: str, key: str) -> None:
    _check_name("key", key)
    with backend.database.write() as connection:
        if not secrets.delete(connection, _scope(connection, backend.caller, "WRITE", scope_name), key):
            raise NotFoundError(_no_secret(scope_name, key))


def levels_on(backend: Backend, scope_name: str) -> dict[str, str]:
    """By the principal's name."""
    with backend.database.read() as connection:
        scope = _scope(connection, backend.caller, "MANAGE", scope_name)
        return {each.name: level for each, level in permissions.access_list(connection, _KIND, scope.scope_id).items()}


def level_of(backend: Backend, scope_name: str, name: str) -> str:
    for holder, level in levels_on(backend, scope_name).items():
        if holder.casefold() == name.casefold():
            return level
    raise NotFoundError(_no_level(scope_name, name))


@remote
def set_level(backend: Backend, scope_name: str, name: str, level: str | None = None) -> None:
    """None takes the principal off the list."""
    if level not in (None, *LEVELS[_KIND]):
        raise InvalidParameterError(f"permission must be one of {', '.join(LEVELS[_KIND])}, not {level}.")
    with backend.database.write() as connection:
        scope = _scope(connection, backend.caller, "MANAGE", scope_name)
        principal, levels = _principal(connection, name), permissions.access_list(connection, _KIND, scope.scope_id)
        if level:
            levels[principal] = level
        elif not levels.pop(principal, None):
            raise NotFoundError(_no_level(scope_name, name))
        permissions.replace(connection, _KIND, scope.scope_id, levels)


def ensure_scope(connection: Connection, caller: Caller, name: str, access_list: Sequence[Json] = ()) -> str | None:
    """Says if it was `created` or `updated`. A list replaces the scope's own, and the caller goes on managing it."""
    found = secrets.find_scope(connection, name)
    scope = found or _add_scope(connection, caller, name, None)
    if access_list:
        levels = access.levels_in(connection, _KIND, access_list) | {access.own_principal(connection, caller): "MANAGE"}
        if levels != permissions.access_list(connection, _KIND, scope.scope_id):
            permissions.replace(connection, _KIND, _scope(connection, caller, "MANAGE", name).scope_id, levels)
            return "updated" if found else "created"
    return None if found else "created"


def _add_scope(connection: Connection, caller: Caller, name: str, manager: str | None) -> Scope:
    _check_name("scope", name)
    if secrets.find_scope(connection, name):
        raise AlreadyExistsError(f"Scope {name} already exists!")
    if len(secrets.scopes(connection)) >= limits.SECRET_SCOPES:
        raise LimitExceededError(f"A workspace can have at most {limits.SECRET_SCOPES:,} secret scopes.")
    scope = secrets.insert_scope(connection, name)
    permissions.grant(
        connection, _KIND, scope.scope_id, {manager or access.own_principal(connection, caller).name: "MANAGE"}
    )
    return scope


def _scope(connection: Connection, caller: Caller, level: str, name: str, *, missing: str = "") -> Scope:
    _check_name("scope", name)
    scope = secrets.find_scope(connection, name)
    if scope is None:
        raise NotFoundError(missing or f"Scope {name} does not exist!")
    if not permissions.allows(connection, caller, _KIND, level, scope.scope_id):
        raise PermissionDeniedError(f"User {caller.name} does not have {level} permission on scope {scope.name}.")
    return scope


def _principal(connection: Connection, name: str) -> Principal:
    if found := principals.find(connection, name):
        return found
    raise NotFoundError(f"User or Group {name[:200]} does not exist.")


def _check_name(what: str, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidParameterError(
            f"{name[:200]!r} cannot name a secret {what}: a name is 1 to {limits.SECRET_NAME_CHARACTERS} letters, "
            "digits, dashes, underscores, periods and @ signs."
        )


def _no_secret(scope_name: str, key: str) -> str:
    return f"Secret does not exist with scope: {scope_name} and key: {key}"


def _no_level(scope_name: str, name: str) -> str:
    return f"{name[:200]} is not on the access list of scope {scope_name}."
