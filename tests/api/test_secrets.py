"""Secrets through the real SDK and the command, and their key."""

import subprocess
from base64 import b64decode, b64encode

import pytest
from databricks.sdk.errors import PermissionDenied, ResourceAlreadyExists, ResourceDoesNotExist
from databricks.sdk.service.workspace import AclPermission

from headrace.app.session import Session
from headrace.app.settings import Settings
from headrace.model import limits
from headrace.model.errors import InvalidStateError, LimitExceededError
from headrace.service import secrets
from tests.support import databases
from tests.support.commands import result
from tests.support.servers import unique

API = "/api/2.0/secrets"


def value_of(client, scope, key):
    return b64decode(client.secrets.get_secret(scope, key).value)


def piped(project, value, *arguments, **options):
    (project.scratch / "value").write_bytes(value)
    with (project.scratch / "value").open() as stdin:
        return project.headrace("secrets", "put", *arguments, stdin=stdin, **options)


@pytest.fixture
def backend(tmp_path):
    with Session(Settings(home=tmp_path)) as session:
        secrets.put_secret(session.backend, "s", "k", b"plain words", make_scope=True)
        yield session.backend


def test_life_of_a_scope(server):
    client, scope, largest = server.sdk(), unique("Scope"), bytes(range(256)) * 512
    client.secrets.create_scope(scope)
    with pytest.raises(ResourceAlreadyExists):
        client.secrets.create_scope(scope.upper())
    assert scope in [each.name for each in client.secrets.list_scopes()]
    client.secrets.put_secret(scope, "text", string_value="old")
    client.secrets.put_secret(scope, "text", string_value="žluť 東\0")
    client.secrets.put_secret(scope, "bytes", bytes_value=b64encode(largest).decode())
    assert (value_of(client, scope, "TEXT").decode(), value_of(client, scope, "bytes")) == ("žluť 東\0", largest)
    client.secrets.delete_secret(scope, "bytes")
    assert [each.key for each in client.secrets.list_secrets(scope)] == ["text"]
    client.secrets.delete_scope(scope)
    client.secrets.create_scope(scope)
    with pytest.raises(ResourceDoesNotExist, match=f"Secret does not exist with scope: {scope} and key: text"):
        value_of(client, scope, "text")


def test_each_level_allows_more(server):
    (owner_name, owner_token), scope, group = server.add_user(), unique("scope"), unique("team")
    owner, other = server.sdk(owner_token).secrets, server.sdk(server.add_user(group)[1]).secrets
    owner.create_scope(scope)
    owner.put_secret(scope, "k", string_value="v")
    needs = {
        AclPermission.READ: [lambda: other.get_secret(scope, "k"), lambda: other.list_secrets(scope)],
        AclPermission.WRITE: [
            lambda: other.put_secret(scope, "new", string_value="v"),
            lambda: other.delete_secret(scope, "new"),
        ],
        AclPermission.MANAGE: [
            lambda: other.list_acls(scope),
            lambda: other.put_acl(scope, group, AclPermission.MANAGE),
        ],
    }
    for level, calls in needs.items():
        for call in (*calls, lambda: other.delete_scope(scope)):
            with pytest.raises(PermissionDenied):
                call()
        owner.put_acl(scope, group, level)
        assert owner.get_acl(scope, group).permission is level
        for call in calls:
            call()
    owner.delete_acl(scope, group)
    assert [(each.principal, each.permission.value) for each in owner.list_acls(scope)] == [(owner_name, "MANAGE")]
    with pytest.raises(ResourceDoesNotExist):
        owner.get_acl(scope, group)
    owner.create_scope(shared := unique("scope"), initial_manage_principal="users")
    other.delete_scope(shared)


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("scopes/create", {"scope": "a b"}, "cannot name a secret scope"),
        ("scopes/create", {"scope": "x" * 129}, "1 to 128"),
        ("scopes/create", {"scope": "new", "initial_manage_principal": "admins"}, "only be the group 'users'"),
        ("scopes/create", {"scope": "new", "scope_backend_type": "AZURE_KEYVAULT"}, "scope_backend_type"),
        ("put", {"key": "a\0", "string_value": "v"}, "cannot name a secret key"),
        ("put", {"key": "k"}, "exactly one"),
        ("put", {"key": "k", "string_value": "v", "bytes_value": "dg=="}, "exactly one"),
        ("put", {"key": "k", "bytes_value": "ž!"}, "not base64"),
        ("put", {"key": "k", "string_value": "ž" * 65_537}, "at most 128 KiB"),
        ("acls/put", {"principal": "users", "permission": "ALL"}, "one of READ, WRITE, MANAGE"),
    ],
)
def test_bad_input_stores_nothing(server, route, body, cause):
    server.post(f"{API}/scopes/create", scope=(scope := unique("scope")))
    assert cause in server.post(f"{API}/{route}", status=400, **{"scope": scope} | body)["message"]
    assert server.get(f"{API}/list", scope=scope) == {"secrets": []}


def test_a_full_scope_still_takes_a_new_value_for_a_key(backend, monkeypatch):
    monkeypatch.setattr(limits, "SECRETS_PER_SCOPE", 1)
    monkeypatch.setattr(limits, "SECRET_SCOPES", 1)
    for scope in ("s", "another"):
        with pytest.raises(LimitExceededError):
            secrets.put_secret(backend, scope, "more", b"v", make_scope=True)
    secrets.put_secret(backend, "s", "k", b"new")
    assert secrets.get_secret(backend, "s", "k") == b"new"


def test_the_database_holds_neither_value_nor_key(backend):
    stored = databases.stored_bytes(backend.home.root)
    assert b"plain words" not in stored
    assert backend.home.secrets_key.read_bytes().strip() not in stored
    assert backend.home.secrets_key.stat().st_mode & 0o777 == 0o600
    databases.execute(backend.home.root, "UPDATE secrets SET key = 'moved', folded_key = 'moved'")
    with pytest.raises(InvalidStateError):
        secrets.get_secret(backend, "s", "moved")


@pytest.mark.parametrize(("given", "cause"), [(None, "is lost"), ("x" * 32, "another key"), ("x", "at least 32")])
def test_a_wrong_or_lost_key_is_named_and_loses_nothing(backend, given, cause):
    key, root = backend.home.secrets_key.read_text(), backend.home.root
    backend.home.secrets_key.unlink()
    with Session(Settings(home=root, secret_key=given)) as session:
        with pytest.raises(InvalidStateError, match=cause):
            secrets.get_secret(session.backend, "s", "k")
        with pytest.raises(InvalidStateError, match=cause):
            secrets.put_secret(session.backend, "s", "k", b"new")
    with Session(Settings(home=root, secret_key=key)) as session:
        assert secrets.get_secret(session.backend, "s", "k") == b"plain words"
    assert not backend.home.secrets_key.exists()


def test_the_command_and_dbutils_on_a_home(project):
    piped(project, b"\xef\xbb\xbfone line\r\n", "s", "line")
    piped(project, b"two\nlines\n", "s", "file")
    assert "empty" in project.headrace("secrets", "put", "s", "k", stdin=subprocess.DEVNULL, status=2).stderr
    cell = """
        s = dbutils.secrets
        names = [each.name for each in s.listScopes()] + [each.key for each in s.list("s")]
        dbutils.notebook.exit([*names, s.get("s", "line").upper(), s.getBytes("s", "file").upper(), s.get("s", "line")])
    """
    project.define(project.notebook("read", [cell]), project.notebook("absent", ["dbutils.secrets.get('s', 'no')"]))
    tasks = project.run(status=1)
    assert result(tasks["read"]) == str(["s", "file", "line", "ONE LINE", b"TWO\nLINES\n", "[REDACTED]"])
    assert "Secret does not exist with scope: s and key: no" in tasks["absent"]["output"]["error"]


def test_the_command_on_a_server(server, project):
    (reader, reader_token), scope = server.add_user(), unique("scope")
    project.environment |= {"HEADRACE_URL": server.url, "HEADRACE_TOKEN": server.add_user()[1]}
    piped(project, b"\xff\n", scope, "k")
    project.headrace("secrets", "grant", scope, reader, "read")
    assert value_of(server.sdk(reader_token), scope, "k") == b"\xff\n"
    project.headrace("secrets", "revoke", scope, reader)
    server.get(f"{API}/get", scope=scope, key="k", token=reader_token, status=403)
    project.headrace("secrets", "delete", scope, status=2)
    assert project.json("secrets", "list", scope) == ["k"]
    project.headrace("secrets", "delete", scope, "--all")
    assert scope not in project.headrace("secrets", "list").stdout
