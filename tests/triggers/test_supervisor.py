"""The supervisor, with real threads, events and store. Its watches do as each test says."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

import psutil
import pytest

from headrace.service.jobs import delete_job
from headrace.triggers import lookout, supervisor
from headrace.triggers.bell import ring
from headrace.triggers.supervisor import Supervisor
from headrace.triggers.watch import Surroundings, Watch
from tests.support.commands import has_ended
from tests.support.jobs import job, task
from tests.support.servers import until

NEVER = 86_400


class Script:
    """What the watch of one job does."""

    def __init__(self, folder):
        self.folder = folder
        self.looks = SimpleQueue()
        self.act = lambda: None

    def await_events(self):
        while self.looks.get() != (None, True):
            pass

    def await_path(self, path):
        while path not in (self.looks.get()[0] or ()):
            pass


class Stage:
    def __init__(self, world, folder):
        self.world, self.folder, self.scripts = world, folder, {}
        world.backend.catalog.create("volume", {"catalog_name": "main", "schema_name": "default", "name": "v"}, "ann")

    def start(self, poll_seconds):
        backend = self.world.backend
        surroundings = Surroundings(backend.database, backend.catalog, backend.home, backend.clock, lambda: None)
        self.supervisor = Supervisor(surroundings, poll_seconds)

    def add(self, name, act=None):
        url = f"/Volumes/main/default/v/{name}"
        script = self.scripts[url] = Script(self.folder / name)
        script.folder.mkdir()
        script.act = act or script.act
        script.job_id = self.world.deploy(job(task("a"), trigger={"file_arrival": {"url": url}}))
        return script

    def trigger(self, script):
        return self.world.triggers(script.job_id)[0]


@pytest.fixture
def stage(world, tmp_path, monkeypatch):
    made = Stage(world, tmp_path)

    class Scripted(Watch):
        def folders(self):
            return [made.scripts[self.trigger.body["url"]].folder]

        def look(self, paths):
            script = made.scripts[self.trigger.body["url"]]
            script.looks.put((paths, self.has_events))
            again = script.act()
            with self.changing() as (_, trigger):
                trigger.seen = {"looked": True}
            return again

    monkeypatch.setattr(supervisor, "watch_class", lambda _kind: Scripted)
    with world.database.peers.serving():
        yield made
        if made.supervisor:
            made.supervisor.close()


def notifiers():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "headrace.triggers.notifier" in child.cmdline() else []
    return found


def test_it_follows_jobs_with_one_notifier_and_none_when_nothing_is_watched(stage):
    stage.start(NEVER)
    scripts = [stage.add(name) for name in "abc"]
    assert all(stage.trigger(script).seen for script in scripts)
    for script in scripts:
        script.await_events()
        (script.folder / "new").touch()
        script.await_path(script.folder / "new")
    until(lambda: len(notifiers()) == 1)

    names = {f"trigger-{stage.trigger(script).trigger_id}" for script in scripts}
    threads = [thread for thread in threading.enumerate() if thread.name in names]
    for script in scripts:
        delete_job(stage.world.backend, script.job_id)
    assert len(threads) == 3
    for thread in threads:
        thread.join()
    until(lambda: not notifiers())


def test_a_hung_look_holds_up_no_other_nor_the_stop(stage, monkeypatch):
    release = threading.Event()
    hung = stage.add("hung", release.wait)
    stage.start(0.05)
    hung.looks.get()
    well = stage.add("well")
    well.await_events()
    (well.folder / "new").touch()
    well.await_path(well.folder / "new")

    monkeypatch.setattr(lookout, "_HUNG_SECONDS", 0)
    ring(stage.world.database)
    assert "under way" in until(lambda: stage.trigger(hung).error)
    processes, closing, stage.supervisor = notifiers(), stage.supervisor, None
    closing.close()
    assert all(has_ended(process.pid) for process in processes)
    assert hung.looks.empty()
    release.set()


def test_a_failure_is_the_triggers_error_until_a_look_goes_well(stage):
    def fail():
        raise OSError("The disk is gone.")

    stage.start(NEVER)
    script = stage.add("broken", fail)
    assert stage.trigger(script).error == "OSError: The disk is gone."
    script.act = lambda: None
    until(lambda: not stage.trigger(script).error)
    assert stage.trigger(script).history["last_failed"]["description"] == "OSError: The disk is gone."


def test_a_watch_gets_the_look_that_it_asks_for(stage):
    stage.start(NEVER)
    script = stage.add("asking", lambda: 0.01)
    until(lambda: script.looks.get()[0] == set())


def test_a_lost_notifier_is_replaced_and_a_full_look_covers_the_gap(stage):
    stage.start(NEVER)
    script = stage.add("a")
    script.await_events()
    (first,) = notifiers()
    first.kill()
    script.await_events()
    (script.folder / "new").touch()
    script.await_path(script.folder / "new")


def test_a_folder_that_cannot_have_events_is_polled_and_costs_no_other_its_events(stage):
    odd = stage.add("odd")
    odd.folder = odd.folder.rename(stage.folder / os.fsdecode(b"\xff"))
    plain = stage.add("plain")
    stage.start(0.05)
    plain.await_events()
    while not odd.looks.empty():
        odd.looks.get()
    assert [odd.looks.get() for _ in range(3)] == [(None, False)] * 3


def test_a_server_with_nothing_to_watch_loads_no_watcher():
    code = "import sys, headrace.app.server; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "headrace.triggers.supervisor" in loaded
    assert not {"obstore", "headrace.triggers.events", "headrace.triggers.files"} & set(loaded)
