"""File arrival on a real server.

To show that something has started no run, a test lets a file arrive after it and counts the files behind all runs.
"""

import io
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from headrace.model.home import Home
from headrace.store import triggers
from headrace.store.opening import open_database
from tests.support.s3 import running_s3, without_aws
from tests.support.servers import unique, until
from tests.support.world import all_runs

CATALOG = "/api/2.1/unity-catalog"
TASK = {"task_key": "a", "condition_task": {"op": "EQUAL_TO", "left": "1", "right": "1"}}
ONLY_EVENTS = {"HEADRACE_TRIGGER_POLL_SECONDS": "86400"}


class Watched:
    """A job with a file arrival trigger, as the store has it."""

    def __init__(self, server, url=None, job_id=None, **fields):
        self.server = server
        self.job_id = job_id or server.create(TASK, trigger={"file_arrival": {"url": url}, **fields})

    def read(self, function, *arguments):
        with closing(open_database(Home(self.server.home))) as database, database.read() as connection:
            return function(connection, *arguments)

    @property
    def trigger(self):
        return self.read(triggers.of_job, self.job_id)[0]

    def fires(self):
        """The count of files behind each run, oldest first."""
        runs = self.read(all_runs)
        return [run.cause["files"] for run in reversed(runs) if run.job_id == self.job_id]

    def settled(self, files):
        """Its fires, once it knows this many files and has fired for all that it has noted."""
        until(lambda: (trigger := self.trigger).seen.get("files") == files and not trigger.pending)
        return self.fires()

    def with_events(self):
        until(lambda: self.trigger.seen.get("using_file_events"))
        return self


def volume(server):
    name = unique("landing")
    server.post(f"{CATALOG}/volumes", catalog_name="main", schema_name="default", name=name, volume_type="MANAGED")
    return f"/Volumes/main/default/{name}", server.home / "volumes/main/default" / name


def test_events_alone_bring_every_arrival(own_server, tmp_path):
    server = own_server.start(**ONLY_EVENTS)
    url, folder = volume(server)
    (folder / "old").touch()
    whole, inner = Watched(server, url), Watched(server, f"{url}/not/yet")
    (folder / "at once").touch()
    assert whole.with_events().settled(2) == [1]
    (run,) = server.get("runs/list", job_id=whole.job_id)["runs"]
    assert run["trigger"] == "FILE_ARRIVAL"

    with (folder / "slow").open("w") as file:
        print("half", file=file, flush=True)
        (folder / "__pycache__.swp~").touch()
        assert whole.settled(3) == [1, 1]
    assert whole.settled(4) == [1, 1, 1]

    (tmp_path / "yet").mkdir()
    for name in "ab":
        (tmp_path / "yet" / name).touch()
    (folder / "not").mkdir()
    (tmp_path / "yet").rename(folder / "not/yet")
    assert inner.with_events().settled(2) == [2]
    (folder / "not/yet/c").touch()
    assert inner.settled(3) == [2, 1]

    shutil.rmtree(folder / "not/yet")
    (folder / "not/yet").mkdir()
    assert inner.settled(0) == [2, 1]
    for count, name in enumerate("ab", 1):
        (folder / "not/yet" / name).touch()
        assert sum(inner.with_events().settled(count)) == 3 + count

    (folder / os.fsdecode(b"\xff")).touch()
    until(lambda: whole.trigger.seen["newest_path"] == "\ufffd")
    assert not whole.trigger.seen["using_file_events"]
    (folder / "not/yet/d").touch()
    assert sum(inner.settled(3)) == 6
    assert server.stop() == 0
    assert [line for line in server.log() if line["level"] != "info"] == []


def test_a_paused_trigger_fires_once_when_it_is_resumed(server):
    url, folder = volume(server)
    watched = Watched(server, url, pause_status="PAUSED")
    for count in (1, 2):
        (folder / str(count)).touch()
        until(lambda count=count: watched.trigger.pending == {"files": count})
    server.post("update", job_id=watched.job_id, new_settings={"trigger": {"file_arrival": {"url": url}}})
    assert watched.settled(2) == [2]
    server.post("delete", job_id=watched.job_id)


def test_our_own_writers_fire_once_for_each_file(server, tmp_path):
    url, folder = volume(server)
    name = unique("outside")
    external = {"volume_type": "EXTERNAL", "storage_location": tmp_path.as_uri()}
    server.post(f"{CATALOG}/volumes", catalog_name="main", schema_name="default", name=name, **external)
    places = {url: folder, f"/Volumes/main/default/{name}": tmp_path}
    watched = {each: Watched(server, each).with_events() for each in places}
    code = f"""
        import os, sys
        staged = []
        sys.addaudithook(lambda event, paths: event in ("os.rename", "os.link") and staged.append(str(paths[0])))
        for url in {list(places)}:
            rows = spark.range(20000).selectExpr("id", "id % 3 AS part")
            rows.write.partitionBy("part").parquet(url + "/parquet")
            rows.write.mode("append").csv(url)
            dbutils.fs.put(url + "/put", "x")
            dbutils.fs.cp(url + "/put", url + "/copied")
        # Temporary files may be gone before a look, so they are put back to stay.
        for path in [path for path in staged if "__pycache__" not in path]:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w") as file:
                file.write("temporary")
    """
    run = server.run(server.create(server.notebook("write", [code])))
    assert run["state"]["result_state"] == "SUCCESS", server.output(run["tasks"][0])
    server.sdk().files.upload(f"{url}/uploaded", io.BytesIO(b"x"))
    for each, place in places.items():
        (place / "~last").touch()
        until(lambda each=each: watched[each].trigger.seen.get("newest_path") == "~last")
        kept = [path.read_bytes() != b"temporary" for path in place.rglob("*") if path.is_file()]
        assert not all(kept)
        assert watched[each].trigger.seen["files"] == sum(kept) >= 7
        assert sum(watched[each].settled(sum(kept))) == sum(kept)
        server.post("delete", job_id=watched[each].job_id)


def test_no_arrival_is_lost_or_doubled_by_a_kill(own_server):
    server, project = own_server, own_server.project
    trigger = {"file_arrival": {"url": "/Volumes/main/default/landing/"}}
    project.define_jobs(
        {"job": {"name": "job", "tasks": [TASK], "trigger": trigger}},
        volumes={"landing": {"catalog_name": "main", "schema_name": "default", "name": "landing"}},
    )
    project.headrace("deploy")
    folder = server.home / "volumes/main/default/landing"
    (folder / "after the deploy").touch()
    server.start()
    watched = Watched(server, job_id=server.get("list")["jobs"][0]["job_id"])
    assert watched.settled(1) == [1]

    server.stop(signal.SIGKILL)
    for number in range(3):
        (folder / f"while down {number}").touch()
    server.start()
    assert watched.settled(4) == [1, 3]

    files = 4
    for _ in range(2):
        fired = len(watched.fires())
        while len(watched.fires()) < fired + 2:
            files += 1
            (folder / str(files)).touch()
        server.stop(signal.SIGKILL)
        server.start()
    assert sum(watched.settled(files)) == files


def test_s3_with_more_keys_than_a_page(own_server, tmp_path):
    server = own_server
    without_aws(server.environment)
    with running_s3(tmp_path) as s3:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(s3.put, (f"in/old/{number:04}" for number in range(1_100))))
        server.start(**s3.variables, HEADRACE_TRIGGER_POLL_SECONDS="0.2")
        for name in (s3.bucket, "missing"):
            server.post(f"{CATALOG}/external-locations", name=name, url=f"s3://{name}", credential_name="any")
        broken, watched = Watched(server, "s3://missing/in"), Watched(server, f"s3://{s3.bucket}/in/")
        empty = Watched(server, f"s3://{s3.bucket}/no folder yet")
        assert watched.settled(1_100) == []
        assert "NoSuchBucket" in until(lambda: broken.trigger.error)

        s3.put("in/old/0000", b"overwritten")
        s3.put("in/a folder/")
        s3.put("inbox/elsewhere")
        s3.put("in/z/on the last page ž")
        until(lambda: watched.trigger.seen["newest_path"] == "z/on the last page ž")
        assert until(watched.fires) == [1]
        s3.put("no folder yet/first", b"x")
        assert empty.settled(1) == [1]
        assert watched.fires() == [1]
