"""`headrace backup` on a live home, and a server on the copy."""

import fcntl
import os
import resource
import shutil
import signal
import stat
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from deltalake import DeltaTable
from pyarrow import parquet

from tests.support.commands import state
from tests.support.crashes import gated, start
from tests.support.servers import Server, until

TABLES = "/api/2.1/unity-catalog/tables"
SET_UP = """
    spark.sql('CREATE VOLUME files')
    spark.range(10).write.saveAsTable('appended')
    spark.range(10).write.saveAsTable('replaced')
    spark.sql("CREATE TABLE external LOCATION '/Volumes/workspace/default/files/t' AS SELECT * FROM range(10)")
    for folder in ('/Volumes/workspace/default/files', '/Workspace', '/dbfs'):
        open(f'{folder}/note', 'w').write('kept')
    print('set up')
"""
CHURN = {
    "append": "spark.range(10).write.mode('append').saveAsTable('appended')",
    "replace": "spark.sql('CREATE OR REPLACE TABLE replaced AS SELECT * FROM range(10)'); "
    "spark.range(10).write.mode('overwrite').saveAsTable('external'); "
    "[spark.sql(f'VACUUM {name} RETAIN 0 HOURS') for name in ('replaced', 'external')]",
    "drop": "spark.sql('DROP TABLE IF EXISTS fleeting'); spark.range(10).write.saveAsTable('fleeting')",
}


@pytest.fixture
def restored(tmp_path_factory):
    """A server whose home does not exist yet."""
    with closing(Server(tmp_path_factory.mktemp("restored"))) as made:
        made.environment.pop("HEADRACE_DATABASE", None)
        yield made


def delete_original(server):
    server.close()
    until(lambda: not server.project.processes())
    shutil.rmtree(server.home)


def tables(server):
    found = server.get(TABLES, catalog_name="workspace", schema_name="default")["tables"]
    return {table["name"]: Path(table["storage_location"]) for table in found}


def rows(folder):
    return sum(parquet.read_table(file).num_rows for file in DeltaTable(folder).file_uris())


@contextmanager
def held_up_at(project, table, destination):
    """A backup that has copied the database, and waits for the table as for a task that overwrites it."""
    descriptor = os.open(table, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    backup = project.start("backup", destination)
    until(lambda: backup.poll() is not None or list(destination.parent.glob(f".headrace-partial-*/*/{table.name}")))
    try:
        assert backup.poll() is None
        yield backup
    finally:
        os.close(descriptor)


def test_a_backup_taken_under_load_is_restored_without_the_original(own_server, restored, tmp_path):
    server, marks = own_server.start(), tmp_path / "marks"
    set_up = server.run(server.create(server.script("a", SET_UP)))
    server.sdk().secrets.create_scope("scope")
    server.sdk().secrets.put_secret("scope", "key", string_value="hidden")
    (server.home / "synced").mkdir(exist_ok=True)
    (server.home / "synced" / "manifest.json").write_text("[]")
    (server.home / "repositories" / "clone").mkdir(parents=True)
    os.mkfifo(server.home / "dbfs" / "pipe")
    (server.home / "dbfs" / "link").symlink_to("note")
    volume = {"catalog_name": "workspace", "schema_name": "default", "name": "linked", "volume_type": "EXTERNAL"}
    (server.home / "dbfs" / "landing").mkdir()
    (server.home / "dbfs" / "landing" / "note").write_text("kept")
    server.post("/api/2.1/unity-catalog/volumes", **volume, storage_location="dbfs:/landing")
    churning = []
    for key, step in CHURN.items():
        code = f"""
            spark.conf.set('spark.databricks.delta.retentionDurationCheck.enabled', 'false')
            while True:
                {step}
                print({key!r}, file=open({str(marks)!r}, 'a'), flush=True)
        """
        churning.append(server.script(key, code))
    run_id = start(server, *churning)
    until(lambda: marks.exists() and set(marks.read_text().split()) == set(CHURN))

    appends = marks.read_text().split().count("append")
    server.project.headrace("backup", restored.home)
    assert {task["state"]["life_cycle_state"] for task in server.get("runs/get", run_id=run_id)["tasks"]} == {"RUNNING"}
    assert stat.S_IMODE(restored.home.stat().st_mode) == 0o700
    delete_original(server)

    restored.start()
    assert [task["state"]["life_cycle_state"] for task in restored.finished(run_id)["tasks"]] == ["INTERNAL_ERROR"] * 3
    assert all("was lost" in restored.output(task)["error"] for task in restored.finished(run_id)["tasks"])
    assert restored.output(set_up["tasks"][0])["logs"] == "set up\n"
    assert (restored.home / "synced" / "manifest.json").exists()
    assert not (restored.home / "repositories" / "clone").exists()
    assert (restored.home / "dbfs" / "link").readlink() == Path("note")
    assert all(folder.is_relative_to(restored.home) for folder in tables(restored).values())
    check = f"""
        for name in {[name for name in tables(restored) if name != "appended"]}:
            assert len(spark.table(name).collect()) == 10
        count = len(spark.table('appended').collect())
        assert count % 10 == 0 and count >= {10 + 10 * appends}
        spark.range(1).write.mode('append').saveAsTable('appended')
        for folder in ('/Volumes/workspace/default/files', '/Volumes/workspace/default/linked', '/Workspace', '/dbfs'):
            assert open(f'{{folder}}/note').read() == 'kept'
        assert dbutils.secrets.get('scope', 'key') == 'hidden'
    """
    (task,) = restored.run(restored.create(restored.script("a", check)))["tasks"]
    assert state(task) == "SUCCESS", restored.output(task)
    assert set(tables(restored)) - {"fleeting"} == {"appended", "replaced", "external"}
    assert not server.home.exists()


def test_what_happens_during_a_backup_is_not_lost_or_done_twice(own_server, restored):
    server = own_server.start()
    code = """
        for name in ('a', 'dropped', 'made_again'):
            spark.range(1).write.saveAsTable(name)
    """
    server.run(server.create(server.script("a", code)))
    change = """
        spark.sql('DROP TABLE dropped')
        spark.sql('DROP TABLE made_again')
        spark.range(2).write.saveAsTable('made_again')
    """
    first, first_started, end_first = gated(server, "first", "")
    child = server.create(first, server.script("second", change, "first"))
    parent = start(server, {"task_key": "call", "run_job_task": {"job_id": child}})
    ahead, ahead_started, end_ahead = server.waiting("a")
    full_job = server.create(ahead)
    running, queued = (server.post("run-now", job_id=full_job)["run_id"] for _ in range(2))
    first_started()
    ahead_started()

    with held_up_at(server.project, tables(server)["a"], restored.home) as backup:
        end_first()
        assert state(server.finished(parent)) == "SUCCESS"
        assert not restored.home.exists()
    assert "table workspace.default.dropped was dropped" in server.project.finish(backup).stderr
    delete_original(server)

    restored.start()
    assert {name: rows(folder) for name, folder in tables(restored).items()} == {"a": 1, "made_again": 2}
    (called,) = restored.get("runs/list", job_id=child)["runs"]
    for run in map(restored.finished, (parent, called["run_id"])):
        assert run["state"]["life_cycle_state"] == "INTERNAL_ERROR"
        assert "restored from a backup" in run["state"]["state_message"]
    assert [state(task) for task in restored.finished(called["run_id"])["tasks"]] == ["FAILED", "UPSTREAM_CANCELED"]
    assert restored.finished(running)["tasks"][0]["state"]["life_cycle_state"] == "INTERNAL_ERROR"
    ahead_started()
    end_ahead()
    assert state(restored.finished(queued)) == "SUCCESS"


def test_a_backup_that_is_stopped_or_fails_leaves_nothing(project, tmp_path):
    project.headrace("runs")
    table = project.home / "dbfs" / "table"
    (table / "_delta_log").mkdir(parents=True)
    (table / "rows").write_bytes(bytes(2 * 2**20))
    (folder := tmp_path / "backups").mkdir()

    with held_up_at(project, table, folder / "stopped") as backup:
        backup.send_signal(signal.SIGTERM)
        assert backup.wait() != 0
    failed = project.headrace(
        "backup", folder / "full", status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20,) * 2)
    )
    assert "Cannot back up" in failed.stderr
    assert list(folder.iterdir()) == []


def test_what_cannot_be_backed_up_is_refused(project, tmp_path):
    def refusal(destination):
        return project.headrace("backup", destination, status=2).stderr

    assert "no home" in refusal(tmp_path / "copy")
    assert not project.home.exists()
    project.headrace("runs")
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to(project.home)
    assert "exists already" in refusal(tmp_path / "empty")
    assert "inside the home" in refusal(tmp_path / "link" / "dbfs" / "copy")
    assert "does not exist" in refusal(tmp_path / "missing" / "copy")
    project.environment["HEADRACE_URL"] = "http://127.0.0.1:1"
    assert "HEADRACE_URL" in refusal(tmp_path / "copy")
    project.headrace("backup", tmp_path / "copy", "--home", project.home)
    project.environment.pop("HEADRACE_DATABASE", None)
    assert project.json("runs", "--home", tmp_path / "copy") == []
