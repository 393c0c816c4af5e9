"""Libraries, lookups, grants and secret scopes, from a bundle to a home or a server."""

import os
from pathlib import Path

import pytest
from databricks.sdk.errors import PermissionDenied

from tests.cli.test_deploy import Developer, changes
from tests.support.commands import state
from tests.support.servers import unique
from tests.support.wheels import wheel

ARTIFACTS = {"w": {"type": "whl", "build": "echo noise; mkdir -p dist; cp ../made/* dist"}}
NAME = "shop-1.0-py3-none-any.whl"


@pytest.fixture
def developer(tmp_path, server):
    made = Developer(tmp_path, server)
    yield made
    made.close()


def make_wheel(developer, text):
    wheel(developer.scratch / "made", "shop", code=f"TEXT = {text!r}")


def uses_wheel(developer, key, code, *after):
    return developer.script(key, code, *after, libraries=[{"whl": "./dist/*.whl"}])


def test_a_run_and_a_repair_build_on_a_home(developer):
    del developer.environment["HEADRACE_URL"], developer.environment["HEADRACE_TOKEN"]
    task = uses_wheel(developer, "a", "import shop; assert shop.TEXT == 'fixed'; dbutils.secrets.list('mine')")
    developer.define_jobs(
        {"job": {"tasks": [task, developer.script("b", "", "a")]}}, secret_scopes={"s": {"name": "mine"}}
    )
    developer.configure(artifacts=ARTIFACTS, workspace={"artifact_path": "/Volumes/not/yet/there"})
    make_wheel(developer, "broken")
    run = developer.json("run", status=1)
    assert "AssertionError" in run["tasks"][0]["output"]["error"]
    make_wheel(developer, "fixed")
    assert state(developer.json("repair", run["run_id"])) == "SUCCESS"


def test_a_job_refers_to_what_was_built(developer):
    code = f"import shop, sys; assert shop.TEXT == 'built' and open(sys.argv[1]).name.endswith('/{NAME}')"
    task = developer.script("a", code, libraries=[{"whl": "${artifacts.w.files[0].source}"}])
    task["spark_python_task"]["parameters"] = ["${artifacts.w.files[0].remote_path}"]
    developer.define(task)
    developer.configure(artifacts=ARTIFACTS)
    make_wheel(developer, "built")
    run = developer.json("run")
    assert state(run) == "SUCCESS"
    assert run["tasks"][0]["libraries"] == [{"whl": run["tasks"][0]["spark_python_task"]["parameters"][0]}]

    developer.define(developer.script("a", "", libraries=[{"whl": "${artifacts.w.files[1].source}"}]))
    developer.configure(artifacts=ARTIFACTS)
    assert "artifacts.w.files has no item 1" in developer.headrace("deploy", status=2).stderr


def test_a_run_keeps_its_wheel_through_later_deploys(developer):
    pipe = developer.pipe("pipe")
    developer.define(
        developer.script("wait", f"open({str(pipe)!r}).read()"),
        uses_wheel(developer, "use", "import shop; assert shop.TEXT == 'first'", "wait"),
    )
    developer.configure(artifacts=ARTIFACTS)
    internal = developer.deployed.parent / "artifacts" / ".internal"

    def deploy_later():
        for each in internal.iterdir():
            os.utime(each, (0, 0))
        return changes(developer.json("deploy"))

    make_wheel(developer, "first")
    running = developer.start("run")
    with pipe.open("w"):
        make_wheel(developer, "second")
        assert {f"created library {NAME}", "updated job job"} <= deploy_later()
        assert (internal / NAME).read_bytes() == (developer.root / "dist" / NAME).read_bytes()
    developer.finish(running)
    assert deploy_later() == set()
    assert len(list(internal.glob("*/*.whl"))) == 1
    developer.headrace("destroy", "--auto-approve")
    assert not developer.deployed.parent.exists()


def test_libraries_go_only_where_the_deployer_may_write(developer, server):
    catalog, (other, _) = unique("catalog"), server.add_user()
    storage = {
        "schemas": {"s": {"catalog_name": catalog, "name": "s"}},
        "volumes": {"v": {"catalog_name": catalog, "schema_name": "s", "name": "v"}},
    }
    developer.define_jobs({"job": {"tasks": [uses_wheel(developer, "a", "import shop")]}}, **storage)
    make_wheel(developer, "")
    developer.configure(artifacts=ARTIFACTS, workspace={"artifact_path": f"/Users/{other}/artifacts"})
    assert other in developer.headrace("deploy", status=2).stderr
    developer.configure(workspace={"artifact_path": "/Volumes/not/yet/there"})
    assert "cannot go to the artifact_path" in developer.headrace("deploy", status=2).stderr
    assert not developer.deployed.exists()
    developer.configure(workspace={"artifact_path": f"/Volumes/{catalog}/s/v"})
    assert state(developer.run()["a"]) == "SUCCESS"
    assert Path(server.home, "volumes", catalog, "s/v/.internal", NAME).is_file()


def test_lookups_ask_the_server(developer, server):
    name, admin = unique("name"), server.sdk()
    own, query = server.sdk(developer.token), {"display_name": name, "query_text": "SELECT 1"}
    expected = {
        "job": str(own.jobs.create(name=name).job_id),
        "query": server.call("POST", "/api/2.0/sql/queries", token=developer.token, json={"query": query})["id"],
        "service_principal": admin.service_principals.create(display_name=name).application_id,
        "notification_destination": server.call(
            "POST",
            "/api/2.0/notification-destinations",
            json={"display_name": name, "config": {"email": {"addresses": ["a@example.com"]}}},
        )["id"],
    }
    admin.jobs.create(name=name)
    developer.define()
    lookups = {kind: {"lookup": {kind: "${var.name}"}} for kind in expected}
    developer.configure(variables=lookups | {"name": {"default": name}})
    variables = developer.json("validate")["variables"]
    assert {kind: variables[kind]["value"] for kind in expected} == expected
    assert "There is no job 'absent'" in developer.headrace("validate", "--var", "name=absent").stderr
    own.jobs.create(name=name)
    assert "More than one job" in developer.headrace("validate", status=2).stderr


def test_grants_and_secret_scopes_are_deployed(developer, server):
    catalog, scope, (reader, token) = unique("catalog"), unique("scope"), server.add_user()

    def define(privileges, level):
        def grants(*held):
            return [{"principal": reader, "privileges": list(held)}]

        developer.define_jobs(
            {},
            catalogs={"c": {"name": catalog, "grants": grants("USE_CATALOG")}},
            schemas={"s": {"catalog_name": catalog, "name": "s", "grants": grants("use schema")}},
            volumes={"v": {"catalog_name": catalog, "schema_name": "s", "name": "v", "grants": grants(*privileges)}},
            secret_scopes={"k": {"name": scope, "permissions": [{"user_name": reader, "level": level}]}},
        )

    def write():
        server.sdk(token).files.create_directory(f"/Volumes/{catalog}/s/v/folder")

    define(["READ_VOLUME", "WRITE_VOLUME"], "WRITE")
    assert {f"created secret_scope {scope}", f"updated grants {catalog}.s"} <= changes(developer.json("deploy"))
    write()
    define(["READ_VOLUME"], "READ")
    expected = {f"updated secret_scope {scope}", f"updated grants {catalog}.s.v", "updated file databricks.yml"}
    assert changes(developer.json("deploy")) == expected
    with pytest.raises(PermissionDenied, match="WRITE VOLUME"):
        write()
    levels = {each.principal: each.permission.value for each in server.sdk().secrets.list_acls(scope)}
    assert levels == {reader: "READ", developer.name: "MANAGE"}

    developer.environment["HEADRACE_TOKEN"] = token
    define(["ALL_PRIVILEGES"], "READ")
    assert "Only its owner" in developer.headrace("deploy", status=2).stderr
    define(["READ_VOLUME"], "MANAGE")
    assert "does not have MANAGE" in developer.headrace("deploy", status=2).stderr
