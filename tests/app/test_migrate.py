"""`headrace migrate`, and a backup of what it made."""

import shutil
from contextlib import closing
from itertools import count

import pytest

from headrace.app import migrating
from headrace.app.session import Session
from headrace.app.settings import Settings
from headrace.lakehouse import moving, sharing
from headrace.model.access import PrincipalKind
from headrace.model.errors import HeadraceError
from headrace.model.home import Home
from headrace.service import secrets
from headrace.store import principals, tables
from headrace.store.opening import open_database
from tests.support.commands import state
from tests.support.crashes import gated, start
from tests.support.databases import new_postgres_url
from tests.support.jobs import job, task
from tests.support.postgres import needs_postgres
from tests.support.world import FAIL

pytestmark = [needs_postgres, pytest.mark.sqlite]

VOLUME = {"catalog_name": "workspace", "schema_name": "default", "name": "linked", "volume_type": "EXTERNAL"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mount").mkdir()
    return tmp_path / "mount"


@pytest.fixture
def home(world):
    """With history, a secret, files and a user who is gone. Nothing has it open."""
    world.acts["a"] = FAIL
    schedule = {"quartz_cron_expression": "0 0 0 1 1 ?", "timezone_id": "UTC"}
    world.repair(world.run(job(task("a", max_retries=1), task("b", "a"), name="odd\0 ž")))
    world.deploy(job(task("a"), schedule=schedule))
    secrets.put_secret(world.backend, "scope", "key", b"\0hidden", make_scope=True)
    with world.database.write() as connection:
        principals.delete(connection, principals.insert(connection, PrincipalKind.USER, "gone"))
    made = world.backend.home
    (made.dbfs / "landing").mkdir()
    (made.dbfs / "landing" / "note").write_text("kept")
    world.backend.catalog.create("volume", VOLUME | {"storage_location": "dbfs:/landing"}, "ann")
    world.database.close()
    return made


def migrate(home, url=None, folder=None):
    return list(migrating.migrate(home, url, folder))


def rows(home):
    with closing(open_database(home)) as database, database.read() as connection:
        found = {
            table.name: sorted(map(repr, connection.execute(table.select()))) for table in tables.metadata.sorted_tables
        }
        return found | {"workspace": database.workspace, "lease": None}


def check_whole(home, before):
    assert rows(home) == before
    with Session(Settings(home=home.root)) as session:
        assert secrets.get_secret(session.backend, "scope", "key") == b"\0hidden"
        note = home.volumes / "workspace" / "default" / "linked" / "note"
        assert (note.read_text(), note.resolve()) == ("kept", home.dbfs / "landing" / "note")


def next_principal_id(home):
    with closing(open_database(home)) as database, database.write() as connection:
        user = principals.insert(connection, PrincipalKind.USER, "passing")
        principals.delete(connection, user)
        return user.principal_id


def test_rows_ids_and_files_go_to_postgresql_into_a_backup_and_on_again(home, folder, project, tmp_path):
    before, used, url = rows(home), next_principal_id(home), new_postgres_url()
    said = project.headrace("migrate", "--home", home.root, "--to", url, "--shared", folder).stdout
    assert f"kept as {home.database}.migrated" in said
    assert [path.name for path in home.root.glob("headrace.db*")] == ["headrace.db.migrated"]
    assert (home.shared, [*home.root.glob("dbfs"), *home.root.glob("secrets.key")]) == (folder, [])
    check_whole(home, before)
    assert next_principal_id(home) == used + 1

    copy = Home(tmp_path / "copy")
    assert "inside the home" in project.headrace("backup", folder / "copy", "--home", home.root, status=2).stderr
    project.headrace("backup", copy.root, "--home", home.root)
    with pytest.raises(HeadraceError, match="holds a workspace"):
        migrate(copy, url)
    with pytest.raises(HeadraceError, match="not empty"):
        migrate(copy, folder=folder)
    shutil.rmtree(folder)
    assert "not at" in project.headrace("backup", tmp_path / "unmounted", "--home", home.root, status=2).stderr
    assert not {"database-url", "shared", "workspace-id"} & {path.name for path in copy.root.iterdir()}
    check_whole(copy, before)
    assert next_principal_id(copy) == used + 2

    migrate(copy, url := new_postgres_url())
    check_whole(copy, before)
    assert next_principal_id(copy) == used + 3
    with Session(Settings(home=tmp_path / "another machine", database=url)) as other:
        assert other.backend.home.shared == copy.root


def test_a_move_that_stops_at_any_step_is_finished_by_the_same_command(home, tmp_path, monkeypatch):
    steps = [
        (moving, "relink"),
        (sharing, "mark"),
        (sharing, "link"),
        (moving, "_clear"),
        (migrating, "remember_url"),
        (migrating, "_set_file_aside"),
    ]
    before = rows(home)
    # Flushing every disk is slow, and no power is cut here.
    monkeypatch.setattr(moving.os, "sync", lambda: None)

    for fatal in count():
        calls, copy, folder = count(), Home(tmp_path / f"home{fatal}"), tmp_path / f"mount{fatal}"
        shutil.copytree(home.root, copy.root, symlinks=True)
        folder.mkdir()
        url = new_postgres_url()

        def dying(step, calls=calls, fatal=fatal):
            def wrapped(*arguments):
                if next(calls) == fatal:
                    raise KeyboardInterrupt
                return step(*arguments)

            return wrapped

        with monkeypatch.context() as patch:
            for module, name in steps:
                patch.setattr(module, name, dying(getattr(module, name)))
            try:
                migrate(copy, url, folder)
                break
            except KeyboardInterrupt:
                assert rows(copy) == before
        migrate(copy, url, folder)
        check_whole(copy, before)
        assert (copy.shared, copy.database.exists(), (copy.root / "dbfs").exists()) == (folder, False, False)
    assert fatal >= len(steps)


def test_an_empty_folder_does_not_replace_one_that_is_not_mounted(home, folder, tmp_path):
    migrate(home, folder=folder)
    folder.rename(tmp_path / "away")
    (other := tmp_path / "other").mkdir()
    with pytest.raises(HeadraceError, match="are not at"):
        Session(Settings(home=home.root, shared=other))
    assert list(other.iterdir()) == []


def test_what_cannot_be_moved_is_refused_and_changes_nothing(home, folder, project, tmp_path):
    def refusal(*arguments):
        with pytest.raises(HeadraceError) as raised:
            migrate(home, *arguments)
        return str(raised.value)

    before, url = rows(home), new_postgres_url()
    assert "--to URL" in project.headrace("migrate", status=2).stderr
    assert "--to: it must begin" in project.headrace("migrate", "--to", "mysql://a", status=2).stderr
    assert "no home" in project.headrace("migrate", "--to", url, status=2).stderr
    with Session(Settings(home=home.root)):
        assert "Stop it first" in refusal(url)
    Session(Settings(home=tmp_path / "another", database=url)).__exit__(None, None, None)
    assert "holds a workspace" in refusal(url, folder)
    assert "does not exist" in refusal(None, tmp_path / "missing")
    assert "inside the home" in refusal(None, home.dbfs / "landing")
    assert "not empty" in refusal(None, tmp_path / "another")
    check_whole(home, before)

    with Session(Settings(home=home.root)) as session:
        pinned = VOLUME | {"name": "pinned", "storage_location": f"file:{home.dbfs}/landing"}
        session.backend.catalog.create("volume", pinned, "ann")
    assert "workspace.default.pinned" in refusal(None, folder)
    assert list(folder.iterdir()) == []


def test_a_running_task_outlasts_the_move_to_postgresql_and_its_table_the_move_of_the_files(own_server, folder):
    server, url = own_server.start(), new_postgres_url()
    writes, started, release = gated(server, "a", "spark.range(3).write.saveAsTable('t'); print('written')")
    run_id = start(server, writes)
    started()
    assert "Stop it first" in server.project.headrace("migrate", "--to", url, status=2).stderr
    server.stop()
    assert "Tasks are running" in server.project.headrace("migrate", "--shared", folder, status=2).stderr
    server.project.headrace("migrate", "--to", url)
    release()
    (written,) = server.start().finished(run_id)["tasks"]
    assert state(written) == "SUCCESS"

    elsewhere = ["--home", folder.with_name("elsewhere")]
    server.project.headrace("runs", *elsewhere, env=server.environment | {"HEADRACE_DATABASE": url})
    assert "Stop it first" in server.project.headrace("migrate", "--shared", folder, *elsewhere, status=2).stderr
    server.stop()
    server.project.headrace("migrate", "--shared", folder)
    assert server.project.json("sql", "SELECT count(*) AS n FROM t") == [{"n": 3}]
    assert "written" in server.project.headrace("logs", run_id, *elsewhere).stdout
