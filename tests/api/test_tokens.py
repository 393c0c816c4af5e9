"""Personal tokens, client secrets and OAuth."""

from datetime import datetime, timedelta

import httpx
import pytest
from databricks.sdk import WorkspaceClient
from databricks.sdk.config import Config
from databricks.sdk.errors import InvalidParameterValue, NotFound, PermissionDenied

from headrace.model.access import PrincipalKind
from tests.support import databases
from tests.support.servers import ADMIN_TOKEN

GRANT = {"grant_type": "client_credentials"}


@pytest.fixture
def client(server):
    """A service principal and a secret of its."""
    sdk = server.sdk()
    principal = sdk.service_principals.create(display_name="ci")
    return principal, sdk.service_principal_secrets_proxy.create(principal.id)


def ask(server, **request):
    with httpx.Client(base_url=server.url, trust_env=False) as anonymous:
        return anonymous.post("/oidc/v1/token", **request)


def bought(server, principal, secret):
    return ask(server, data=GRANT, auth=(principal.application_id, secret.secret)).json()["access_token"]


def test_a_user_makes_lists_and_revokes_their_own_tokens(server):
    (name, first), (_, other) = server.add_user(), server.add_user()
    api = server.sdk(first).tokens
    made = api.create(comment="laptop", lifetime_seconds=600)
    info = made.token_info
    assert (info.comment, info.expiry_time - info.creation_time) == ("laptop", 600_000)
    assert list(api.list())[1:] == [info]
    assert server.sdk(made.token_value).current_user.me().user_name == name
    assert made.token_value.encode() not in databases.stored_bytes(server.home) + server.log_file.read_bytes()
    with pytest.raises(NotFound):
        server.sdk(other).tokens.delete(info.token_id)
    api.delete(info.token_id)
    server.get("list", token=made.token_value, status=401)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"lifetime_seconds": 0}, "lifetime"),
        ({"lifetime_seconds": 2**53}, "lifetime"),
        ({"lifetime_seconds": "soon"}, "lifetime_seconds"),
        ({"comment": "x" * 256}, "comment"),
        ({"scopes": ["sql"]}, "scopes"),
    ],
)
def test_a_bad_order_is_refused(server, body, cause):
    assert cause in server.post("/api/2.0/token/create", **body, status=400)["message"]


def test_an_admin_manages_everyones_tokens(server):
    name, first = server.add_user(kind=PrincipalKind.SERVICE_PRINCIPAL)
    api, (_, stranger) = server.sdk().token_management, server.add_user()
    made = api.create_obo_token(name, comment="ci")
    info = made.token_info
    assert server.sdk(made.token_value).current_user.me().id == str(info.owner_id)
    assert api.get(info.token_id).token_info == info
    assert list(api.list(created_by_username=name))[1:] == list(api.list(created_by_id=info.owner_id))[1:] == [info]
    refused = server.sdk(stranger).token_management
    for attempt in (
        lambda: refused.create_obo_token(name),
        lambda: list(refused.list()),
        lambda: refused.get(info.token_id),
        lambda: refused.delete(info.token_id),
    ):
        with pytest.raises(PermissionDenied):
            attempt()
    api.delete(info.token_id)
    server.get("list", token=made.token_value, status=401)
    server.get("list", token=first)
    with pytest.raises(NotFound):
        api.get(info.token_id)


def test_the_sdk_signs_in_with_a_client_secret(server, client):
    principal, secret = client
    credentials = {"client_id": principal.application_id, "client_secret": secret.secret}
    config = Config(host=server.url, auth_type="oauth-m2m", **credentials)
    assert WorkspaceClient(config=config).current_user.me().user_name == principal.application_id
    reply = ask(server, data=GRANT | credentials)
    assert (reply.json()["expires_in"], reply.headers["cache-control"]) == (3600, "no-store")
    server.get("list", token=reply.json()["access_token"])
    server.get("list", token=secret.secret, status=401)


def test_only_admins_manage_client_secrets(server, client):
    (principal, first), api = client, server.sdk().service_principal_secrets_proxy
    second = api.create(principal.id, lifetime="86400s")
    assert datetime.fromisoformat(second.expire_time) - datetime.fromisoformat(second.create_time) == timedelta(days=1)
    assert [each.id for each in api.list(principal.id)] == [first.id, second.id]
    with pytest.raises(InvalidParameterValue, match="lifetime"):
        api.create(principal.id, lifetime="a day")
    itself = server.sdk().token_management.create_obo_token(principal.application_id).token_value
    refused = server.sdk(itself).service_principal_secrets_proxy
    for attempt in (
        lambda: refused.create(principal.id),
        lambda: list(refused.list(principal.id)),
        lambda: refused.delete(principal.id, first.id),
    ):
        with pytest.raises(PermissionDenied):
            attempt()


def test_oauth_tokens_end_with_their_secret_and_their_owner(server, client):
    (principal, first), sdk = client, server.sdk()
    second = sdk.service_principal_secrets_proxy.create(principal.id)
    from_first, from_second = bought(server, principal, first), bought(server, principal, second)
    sdk.service_principal_secrets_proxy.delete(principal.id, first.id)
    server.get("list", token=from_first, status=401)
    server.get("list", token=from_second)
    sdk.service_principals.update(principal.id, active=False)
    server.get("list", token=from_second, status=401)
    for secret in (first, second):
        assert ask(server, data=GRANT, auth=(principal.application_id, secret.secret)).status_code == 401


def test_oauth_errors_have_the_shape_of_the_standard(server, client):
    principal, secret = client
    name, right = principal.application_id, (principal.application_id, secret.secret)
    for request, code in (
        ({"data": GRANT}, "invalid_client"),
        ({"data": GRANT, "auth": (name, "wrong")}, "invalid_client"),
        ({"data": GRANT, "auth": ("another", secret.secret)}, "invalid_client"),
        ({"data": GRANT, "auth": (name, bought(server, *client))}, "invalid_client"),
        ({"data": GRANT, "auth": (name, ADMIN_TOKEN)}, "invalid_client"),
        ({"data": {"grant_type": "password"}, "auth": right}, "unsupported_grant_type"),
        ({"data": GRANT | {"scope": "sql"}, "auth": right}, "invalid_scope"),
        ({"data": GRANT | {"assume_group": "1"}, "auth": right}, "invalid_request"),
        ({"data": GRANT | {"client_secret": secret.secret}, "auth": right}, "invalid_request"),
        ({"data": {"grant_type": ["client_credentials"] * 2}, "auth": right}, "invalid_request"),
        ({"json": GRANT, "auth": right}, "invalid_request"),
        ({"content": b"\xff", "auth": right}, "invalid_request"),
        ({"content": b"x" * (2**20 + 1), "auth": right}, "invalid_request"),
    ):
        reply = ask(server, **request)
        expected = (401, True) if code == "invalid_client" else (400, False)
        assert (reply.json()["error"], reply.status_code, "www-authenticate" in reply.headers) == (code, *expected)


def test_an_admins_oauth_token_buys_nothing_that_lasts(server, client):
    principal, _ = client
    (admins,) = server.sdk().groups.list(filter="displayName eq admins")
    server.call(
        "PUT", f"/api/2.0/preview/scim/v2/ServicePrincipals/{principal.id}", json={"groups": [{"value": admins.id}]}
    )
    token = bought(server, *client)
    sdk = server.sdk(token)
    for attempt in (
        sdk.tokens.create,
        lambda: sdk.token_management.create_obo_token(principal.application_id),
        lambda: sdk.service_principal_secrets_proxy.create(principal.id),
    ):
        with pytest.raises(PermissionDenied, match="takes a personal token"):
            attempt()
    remotely = server.environment | {"HEADRACE_URL": server.url, "HEADRACE_TOKEN": token}
    assert "takes a personal token" in server.project.headrace("tokens", "create", env=remotely, status=2).stderr


def test_a_tasks_token_buys_nothing_that_lasts(server):
    code = "from databricks.sdk import WorkspaceClient\nWorkspaceClient().tokens.create()"
    run = server.run(server.create(server.script("a", code)))
    assert "takes a personal token" in server.output(run)["error"]
