"""Unity Catalog through the real SDK, as admins and as other users."""

import pyarrow as pa
import pytest
from databricks.sdk.errors import BadRequest, NotFound, PermissionDenied, ResourceAlreadyExists
from databricks.sdk.service.catalog import DataSourceFormat, PermissionsChange, Privilege, TableType, VolumeType
from deltalake import write_deltalake

from tests.support.servers import unique


@pytest.fixture
def catalog(server):
    name = server.sdk().catalogs.create(unique("c")).name
    server.open_to_everyone("catalog", name)
    return name


def register(client, catalog, location, name="t"):
    return client.tables.create(name, catalog, "default", TableType.EXTERNAL, DataSourceFormat.DELTA, location)


def test_life_of_a_catalog_and_a_schema(server):
    client, name = server.sdk(), unique("c")
    client.catalogs.create(name, comment="one", storage_root="s3://bucket/x")
    with pytest.raises(ResourceAlreadyExists):
        client.catalogs.create(name)
    changed = client.catalogs.update(name, comment="", properties={"a": "b"})
    assert (changed.comment, changed.properties, changed.storage_root) == (None, {"a": "b"}, "s3://bucket/x")
    assert client.catalogs.get(name) == changed
    assert changed in list(client.catalogs.list())
    schema = client.schemas.create("s", name).full_name
    assert client.schemas.update(schema, comment="two") == client.schemas.get(f"{name}.S")
    client.volumes.create(name, "s", "v", VolumeType.MANAGED)
    with pytest.raises(BadRequest, match="not empty"):
        client.schemas.delete(schema)
    client.schemas.delete(schema, force=True)
    client.catalogs.delete(name)
    with pytest.raises(NotFound):
        client.catalogs.get(name)
    assignment = client.metastores.current()
    assert (assignment.default_catalog_name, assignment.workspace_id) == ("workspace", client.get_workspace_id())


def test_deleting_while_paging_skips_nothing(server, catalog):
    client, seen = server.sdk(), []
    for name in "edcba":
        client.volumes.create(catalog, "default", name, VolumeType.MANAGED)
    first = server.get("/api/2.1/unity-catalog/volumes", catalog_name=catalog, schema_name="default", max_results=2)
    assert (len(first["volumes"]), "next_page_token" in first) == (2, True)
    for volume in client.volumes.list(catalog, "default", max_results=2):
        seen.append(volume.name)
        client.volumes.delete(volume.full_name)
    assert seen == list("abcde")


def test_only_an_owner_or_an_admin_changes_or_drops(server, catalog):
    group = unique("team")
    owner, other = server.sdk(server.add_user()[1]), server.sdk(server.add_user(group)[1])
    schema = owner.schemas.create("s", catalog).full_name
    volume = owner.volumes.create(catalog, "s", "v", VolumeType.MANAGED).full_name
    assert other.volumes.read(volume).name == "v"
    for refused in (
        lambda: other.catalogs.delete("main", force=True),
        lambda: other.catalogs.update(catalog, owner=group),
        lambda: other.schemas.delete(schema, force=True),
        lambda: other.volumes.update(volume, comment="x"),
        lambda: other.volumes.delete(volume),
        lambda: other.grants.update("volume", volume, changes=[]),
    ):
        with pytest.raises(PermissionDenied, match="Only its owner"):
            refused()
    assert owner.volumes.update(volume, owner=group).owner == group
    other.volumes.delete(volume)
    server.sdk().schemas.delete(schema)


def test_a_table_outside_the_lakehouse_takes_an_admin(server, catalog, tmp_path):
    admin, user = server.sdk(), server.sdk(server.add_user()[1])
    user.volumes.create(catalog, "default", "v", VolumeType.MANAGED)
    volume = server.home / "volumes" / catalog / "default/v"
    for folder in (volume / "t", tmp_path / "t"):
        write_deltalake(folder, pa.table({"id": [1]}))
    (volume / "link").symlink_to(tmp_path)
    for location in (f"file:{tmp_path}/t", f"/Volumes/{catalog}/default/v/link/t", f"file:{volume}/../../../../tables"):
        with pytest.raises(PermissionDenied, match="outside the volumes"):
            register(user, catalog, location)
    assert not user.tables.exists(f"{catalog}.default.t").table_exists
    inside = register(user, catalog, f"/Volumes/{catalog}/default/v/t").full_name
    outside = register(admin, catalog, f"file:{tmp_path}/t", "u").full_name
    assert user.tables.exists(inside).table_exists
    assert [table.columns[0].name for table in user.tables.list(catalog, "default")] == ["id", "id"]
    with pytest.raises(PermissionDenied):
        user.tables.update(outside, owner="users")
    next((tmp_path / "t/_delta_log").glob("*.json")).write_text("{damaged")
    assert not user.tables.get(outside).columns
    user.tables.delete(outside)
    assert (tmp_path / "t/_delta_log").is_dir()


def test_a_task_registers_a_table_anywhere(server, catalog, tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"id": [7]}))
    text = f"CREATE TABLE {catalog}.default.t LOCATION 'file:{tmp_path}/t'; SELECT * FROM {catalog}.default.t"
    reply = server.sdk(server.add_user()[1]).statement_execution.execute_statement(text, "any", wait_timeout="50s")
    assert reply.result.data_array == [["7"]]


def test_an_external_volume_shows_a_folder_and_never_deletes_it(server, catalog, tmp_path):
    admin, user, location = server.sdk(), server.sdk(server.add_user()[1]), f"file:{tmp_path}"
    with pytest.raises(PermissionDenied, match="Only an admin"):
        user.volumes.create(catalog, "default", "v", VolumeType.EXTERNAL, storage_location=location)
    for name in "vw":
        made = admin.volumes.create(catalog, "default", name, VolumeType.EXTERNAL, storage_location=location)
    assert (made.volume_type, made.storage_location) == (VolumeType.EXTERNAL, location)
    (tmp_path / "a.txt").write_text("kept")
    run = server.run(server.create(server.script("read", f"print(open('/Volumes/{catalog}/default/w/a.txt').read())")))
    assert server.output(run["tasks"][0])["logs"] == "kept\n"
    assert user.files.download(f"/Volumes/{catalog}/default/w/a.txt").contents.read() == b"kept"
    admin.volumes.delete(made.full_name)
    assert not (server.home / "volumes" / catalog / "default/w").is_symlink()
    admin.catalogs.delete(catalog, force=True)
    assert (tmp_path / "a.txt").read_text() == "kept"


def test_life_of_an_external_location(server, catalog):
    admin, (name, token) = server.sdk(), server.add_user()
    user = server.sdk(token)
    admin.volumes.create(catalog, "default", "v", VolumeType.MANAGED)
    with pytest.raises(PermissionDenied):
        user.external_locations.create(catalog, "file:/data", "none")
    admin.external_locations.create(catalog, "file:/data", "none", read_only=False, skip_validation=True)
    with pytest.raises(PermissionDenied):
        user.external_locations.delete(catalog)
    admin.external_locations.update(catalog, owner=name)
    with pytest.raises(PermissionDenied, match="move"):
        user.external_locations.update(catalog, url="file:/")
    changed = user.external_locations.update(catalog, comment="x", url="file:/data")
    assert (changed.url, changed.read_only, changed.comment) == ("file:/data", False, "x")
    assert user.external_locations.get(catalog) in list(user.external_locations.list())
    user.external_locations.delete(catalog)
    assert (server.home / "volumes" / catalog / "default/v").is_dir()


def test_grants_come_back_as_the_official_cli_expects(server):
    catalog = server.sdk().catalogs.create(unique("c")).name
    grants, everything = server.sdk().grants, [Privilege.ALL_PRIVILEGES]

    def change(principal, **fields):
        grants.update("catalog", catalog, changes=[PermissionsChange(principal=principal, **fields)])
        return {each.principal: each.privileges for each in grants.get("CATALOG", catalog).privilege_assignments}

    change("account users", add=[Privilege.SELECT, Privilege.MODIFY])
    assert change("account users", remove=[Privilege.MODIFY]) == {"account users": [Privilege.SELECT]}
    assert change("account users", add=[Privilege.BROWSE], remove=everything) == {"account users": [Privilege.BROWSE]}
    assert not grants.get("catalog", catalog, principal="other").privilege_assignments
    assert change("account users", remove=everything) == {}


def test_whoever_takes_a_deleted_owners_name_gains_nothing(server):
    admin, (name, token) = server.sdk(), server.add_user()
    catalog = server.sdk(token).catalogs.create(unique("c")).name
    query = server.post("/api/2.0/sql/queries", token=token, query={"display_name": "q", "query_text": "SELECT 1"})
    admin.users.delete(server.sdk(token).current_user.me().id)
    owners = admin.catalogs.get(catalog).owner, admin.queries.get(query["id"]).owner_user_name
    assert owners == (f"{name} (deleted)",) * 2
