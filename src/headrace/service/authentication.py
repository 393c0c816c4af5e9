"""From a token to the caller that it stands for."""

import hmac
import secrets
from dataclasses import replace
from uuid import uuid4

from sqlalchemy import Connection

from headrace.model.access import ADMINS, Caller, Principal, PrincipalKind, Token, TokenKind
from headrace.model.errors import UnauthenticatedError
from headrace.model.records import Attempt, Run, Workspace
from headrace.service import access
from headrace.service.backend import Backend
from headrace.store import principals, runs, tokens

_ATTEMPT_PREFIX = "attempt-"
_GIVEN_ADMIN_TOKEN_ID = "admin"
_NOT_A_TASK = "This needs the token of a task that is running."


def authenticate(backend: Backend, secret: str) -> Caller:
    with backend.database.read() as connection:
        if run := _run_of(connection, backend.database.workspace, secret):
            caller = local_caller(run.run_as) if run.local else _named(connection, run.run_as)
        elif (
            token := tokens.find_valid(connection, secret, backend.clock())
        ) and token.kind != TokenKind.CLIENT_SECRET:
            caller = principals.as_caller(connection, principals.find_by_id(connection, token.principal_id))
        else:
            caller = None
    if caller is None:
        raise UnauthenticatedError("The token is missing, wrong, expired or revoked, or its owner is inactive.")
    return caller


def local_caller(name: str) -> Caller:
    return Caller(name, is_admin=True, local=True)


def attempt_token(workspace: Workspace, attempt_id: int) -> str:
    """A task's token is signed rather than stored. It survives a restart, and dies with its attempt."""
    signature = hmac.digest(workspace.signing_key.encode(), f"attempt {attempt_id}".encode(), "sha256")
    return f"{_ATTEMPT_PREFIX}{attempt_id}-{signature.hex()}"


def run_of_token(backend: Backend, secret: str) -> Run:
    with backend.database.read() as connection:
        if run := _run_of(connection, backend.database.workspace, secret):
            return run
    raise UnauthenticatedError(_NOT_A_TASK)


def attempt_of_token(backend: Backend, secret: str) -> Attempt:
    with backend.database.read() as connection:
        if attempt := _attempt_of(connection, backend.database.workspace, secret):
            return attempt
    raise UnauthenticatedError(_NOT_A_TASK)


def issue(
    connection: Connection, owner: Principal, kind: TokenKind, *, comment: str, now: int, lifetime_ms: int | None
) -> tuple[Token, str]:
    """Gives the token's secret, which is never seen again."""
    token = Token(uuid4().hex, owner.principal_id, kind, comment, now, now + lifetime_ms if lifetime_ms else 0)
    secret = f"{'dose' if kind is TokenKind.CLIENT_SECRET else 'dapi'}{secrets.token_hex(20)}"
    tokens.delete_expired(connection, now)
    tokens.insert(connection, token, secret)
    return token, secret


def ensure_admin(backend: Backend, given_secret: str | None) -> tuple[str, str | None]:
    """Sees that a server has an admin with a token. Gives the admin's name, and the token if one had to be made."""
    now = backend.clock()
    with backend.database.write() as connection:
        group = access.load_principal(connection, {PrincipalKind.GROUP: ADMINS})
        members = principals.members_of(connection, group)
        admins = [each for each in members if each.active and each.kind is not PrincipalKind.GROUP]
        admin = admins[0] if admins else _restore_admin(connection, backend.caller)
        if given_secret:
            tokens.delete(connection, _GIVEN_ADMIN_TOKEN_ID)
            if same := tokens.find_valid(connection, given_secret, 0):
                tokens.delete(connection, same.token_id)
            token = Token(_GIVEN_ADMIN_TOKEN_ID, admin.principal_id, TokenKind.PERSONAL, "HEADRACE_ADMIN_TOKEN", now, 0)
            tokens.insert(connection, token, given_secret)
        if given_secret or any(tokens.valid(connection, TokenKind.PERSONAL, now, each.principal_id) for each in admins):
            return admin.name, None
        return admin.name, issue(
            connection, admin, TokenKind.PERSONAL, comment="first start", now=now, lifetime_ms=None
        )[1]


def _restore_admin(connection: Connection, owner_of_home: Caller) -> Principal:
    admin = replace(access.own_principal(connection, owner_of_home), active=True)
    principals.update(connection, admin)
    access.make_admin(connection, admin)
    return admin


def _named(connection: Connection, name: str) -> Caller | None:
    return principals.as_caller(connection, principals.find(connection, name))


def _run_of(connection: Connection, workspace: Workspace, secret: str) -> Run | None:
    attempt = _attempt_of(connection, workspace, secret)
    return runs.load_run(connection, attempt.run_id) if attempt else None


def _attempt_of(connection: Connection, workspace: Workspace, secret: str) -> Attempt | None:
    number = secret.removeprefix(_ATTEMPT_PREFIX).partition("-")[0][:18]
    if not number.isdecimal() or not hmac.compare_digest(
        secret.encode(), attempt_token(workspace, int(number)).encode()
    ):
        return None
    attempt = runs.find_attempt(connection, int(number))
    return attempt if attempt and attempt.status.in_progress else None
