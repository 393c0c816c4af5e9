"""The home's disk fills up under a real server, and then has room again."""

import errno
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support.commands import state
from tests.support.crashes import gated, start
from tests.support.servers import until

pytestmark = pytest.mark.sqlite


class SmallDisk:
    """A tmpfs on the home, in a mount namespace that only the server and its tasks are in."""

    def __init__(self, server, holder):
        self.home = Path(f"/proc/{holder}/root{server.home}")
        server.project.launcher = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials"]

    def fill(self):
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
            (self.home / "ballast").write_bytes(bytes(32 * 2**20))

    def free(self):
        (self.home / "ballast").unlink()


class SizeLimit:
    """Stops the server's own files from growing. It needs no namespace."""

    def __init__(self, server):
        self._server = server
        self.home = server.home

    def fill(self):
        self._limit((self.home / "headrace.db-wal").stat().st_size)

    def free(self):
        self._limit(resource.RLIM_INFINITY)

    def _limit(self, size):
        resource.prlimit(self._server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.fixture
def disk(request, own_server):
    if not hasattr(resource, "prlimit"):
        pytest.skip("This needs Linux.")
    if request.param == "size limit":
        yield SizeLimit(own_server)
        return
    own_server.home.mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, own_server.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This host gives no mount namespace.")
        yield SmallDisk(own_server, holder.pid)


def events(server, name):
    return [line for line in server.log() if line["event"] == name]


def writes_a_second(server):
    """Each try at a commit makes some. Unlike processor time, this tells rest from spinning on a busy machine too."""
    process = psutil.Process(server.process.pid)
    began, before = time.monotonic(), process.io_counters().write_count
    time.sleep(2)
    return (process.io_counters().write_count - before) / (time.monotonic() - began)


@pytest.mark.parametrize(
    ("disk", "killed"), [("tmpfs", False), ("tmpfs", True), ("size limit", False)], indirect=["disk"]
)
def test_a_full_disk_gives_an_error_and_loses_nothing(own_server, disk, tmp_path, killed):
    server = own_server.start()
    task, started, release = gated(server, "a", "dbutils.jobs.taskValues.set('n', 7)")
    reader = server.script("b", "print(dbutils.jobs.taskValues.get('a', 'n'))", "a")
    other_job = server.create(server.script("a"))
    run_id = start(server, task, reader)
    started()

    disk.fill()
    release()
    until(lambda: events(server, "commit_failed"))
    for path, body in (("run-now", {"job_id": other_job}), ("create", {"name": "refused"})):
        error = server.post(path, status=503, **body)
        assert error["error_code"] == "TEMPORARILY_UNAVAILABLE"
        assert ("disk is full" if isinstance(disk, SmallDisk) else "disk I/O error") in error["message"]
    assert server.get("runs/get", run_id=run_id)["state"]["life_cycle_state"] == "RUNNING"
    assert writes_a_second(server) < 20
    assert len(events(server, "commit_failed")) == 1

    if killed:
        server.stop(signal.SIGKILL)
        assert "Cannot use the database" in server.project.headrace("serve", "--port", 0, status=2).stderr
    disk.free()
    if killed:
        server.start()
    run = server.finished(run_id)
    assert [state(task) for task in run["tasks"]] == ["SUCCESS", "SUCCESS"]
    assert server.output(run["tasks"][1])["logs"] == "7\n"
    assert server.get("list", name="refused") == server.get("runs/list", job_id=other_job) == {}
    assert state(server.run(other_job)) == "SUCCESS"
    assert server.stop() == 0
    # SQLite would follow the link in /proc out of the namespace.
    for file in disk.home.glob("headrace.db*"):
        shutil.copy(file, tmp_path)
    with closing(sqlite3.connect(tmp_path / "headrace.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*) FROM runs").fetchall() == [(2,)]


@pytest.mark.parametrize("disk", ["tmpfs"], indirect=True)
def test_a_task_that_finds_no_room_fails_with_the_cause(own_server, disk):
    server = own_server.start()
    job_id = server.create(server.script("a"))
    # Once the store's log has been through a checkpoint it is written over, so commits go on while files cannot grow.
    until(lambda: server.run(job_id) and (disk.home / "headrace.db-wal").stat().st_size > 4_100_000)
    for _ in range(3):
        server.run(job_id)
    disk.fill()
    (task,) = server.run(job_id)["tasks"]
    assert task["state"]["life_cycle_state"] == "INTERNAL_ERROR"
    assert "No space left on device" in server.output(task)["error"]
    disk.free()
    assert state(server.run(job_id)) == "SUCCESS"
