"""What counts as a new file. The files and the store are real, and each look is made by hand."""

import os
import shutil
import time

import pytest
from deltalake import DeltaTable, Field, Schema

from headrace.model.clock import system_clock
from headrace.model.errors import HeadraceError, InvalidParameterError
from headrace.runtime.object_stores import s3_store
from headrace.service.file_triggers import try_location
from headrace.service.job_view import job_view
from headrace.triggers import folder_files, writers
from headrace.triggers.files import OVERWRITE_TAG, FileWatch
from headrace.triggers.watch import Surroundings
from tests.support.jobs import job, task

VOLUME = "/Volumes/main/default/landing"
NAMES = {"catalog_name": "main", "schema_name": "default"}


@pytest.fixture
def folder(world):
    return world.backend.catalog.folder(world.backend.catalog.create("volume", NAMES | {"name": "landing"}, "ann"))


def save(world, url=VOLUME, **settings):
    """Returns once the disk's clock, which is coarse, has passed the trigger's creation."""
    world.clock.now = system_clock()
    job_id = world.deploy(job(task("a"), trigger={"file_arrival": {"url": url}}, **settings))
    probe = world.backend.home.run / "probe"
    while probe.touch() or probe.stat().st_ctime_ns // 1_000_000 <= world.clock.now:
        time.sleep(0.001)
    return job_id


def watch_of(world, job_id):
    backend = world.backend
    surroundings = Surroundings(world.database, backend.catalog, backend.home, world.clock, world.engine.ring)
    return FileWatch(world.triggers(job_id)[0], surroundings)


def watching(world, url=VOLUME, **settings):
    watch = watch_of(world, save(world, url, **settings))
    watch.look(None)
    return watch


def arrived(world, watch, paths=None):
    """How many files the runs that this look starts stand for."""
    job_id = watch.trigger.job_id
    before = len(world.runs_of(job_id))
    watch.look(paths)
    world.advance()
    return sum(run.cause["files"] for run in world.runs_of(job_id)[before:])


def write(path, text="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("by_events", [True, False])
def test_only_a_new_path_counts(world, folder, by_events):
    def after(*paths):
        return arrived(world, watch, paths if by_events else None)

    old = write(folder / "old.csv")
    watch = watching(world)
    assert after(old) == 0
    assert after(write(old, "longer")) == 0
    assert after(write(folder / "a/b/new.csv"), write(folder / "a0"), write(folder / ".git/x.pyc")) == 3
    (folder / "empty").mkdir()
    assert after(folder / "empty") == 0
    old.unlink()
    assert after(old) == 0
    assert after(write(old)) == 1
    assert watch.trigger.seen["newest_path"] == "old.csv"

    away = (folder / "a").rename(folder.parent / "away")
    assert after(folder / "a") == 0
    assert watch.trigger.seen["files"] == 3
    assert after(away.rename(folder / "a"), folder / "a0") == 1
    assert watch.trigger.seen["files"] == 4


def test_an_event_lists_nothing_but_its_path(world, folder):
    watch = watching(world)
    write(folder / "unannounced")
    assert arrived(world, watch, [write(folder / "announced")]) == 1
    assert arrived(world, watch) == 1


def test_an_overwrite_prolongs_a_debounce_and_with_the_tag_fires(world, folder):
    old = write(folder / "old")
    tagged, plain = watching(world, tags={OVERWRITE_TAG: ""}), watching(world)
    job_id = plain.trigger.job_id
    world.edit(job_id, trigger={"file_arrival": {"url": VOLUME, "wait_after_last_change_seconds": 60}})
    start = world.clock.now
    plain.look([write(folder / "new")])
    world.advance(40_000)
    plain.look([write(old, "again")])
    world.advance()
    assert [run.start_time - start for run in world.runs_of(job_id)] == [100_000]
    assert arrived(world, tagged, [old]) == 1
    assert arrived(world, tagged, [old]) == 0


def test_a_late_first_look_goes_by_when_files_came(world, folder, tmp_path):
    write(folder / "kept/before")
    write(tmp_path / "batch/made long ago")
    job_id = save(world)
    os.utime(write(folder / "kept/copied with its old time"), (1, 1))
    (tmp_path / "batch").rename(folder / "batch")
    assert arrived(world, watch_of(world, job_id)) == 2
    assert arrived(world, watch_of(world, job_id)) == 0


def test_a_file_counts_when_its_writer_has_closed_it(world, folder, monkeypatch):
    monkeypatch.setattr(folder_files, "_QUIET_SECONDS", 0 if os.uname().sysname == "Linux" else 3)
    watch = watching(world)
    with (folder / "slow").open("wb", buffering=0) as file:
        file.write(b"half")
        assert watch.look([folder / "slow"])
        assert arrived(world, watch) == 0
    monkeypatch.setattr(folder_files, "_QUIET_SECONDS", 0)
    assert arrived(world, watch, []) == 1
    assert watch.look([]) is None


def test_on_a_shared_file_system_a_file_has_to_stop_growing(world, folder, monkeypatch):
    now = [0]
    monkeypatch.setattr(writers.Writers, "_shared_devices", {folder.stat().st_dev})
    monkeypatch.setattr(folder_files, "monotonic", lambda: now[0])
    watch = watching(world)
    for now[0], text in ((0, "a"), (2, "ab"), (4, "abc")):
        assert arrived(world, watch, [write(folder / "growing", text)]) == 0
    now[0] = 7
    assert arrived(world, watch, []) == 1


def test_odd_names_count_and_links_and_pipes_do_not(world, folder, tmp_path):
    watch = watching(world)
    (folder / "dangling").symlink_to("nowhere")
    (folder / "to a file").symlink_to(write(tmp_path / "outside"))
    os.mkfifo(folder / "pipe")
    write(folder / os.fsdecode(b"caf\xe9/\n.csv"))
    assert arrived(world, watch) == 1
    assert watch.trigger.seen["newest_path"] == "caf\ufffd/\n.csv"
    assert watch.folders() == ()
    shutil.rmtree(folder / os.fsdecode(b"caf\xe9"))
    assert arrived(world, watch) == 0
    assert watch.folders() == (folder,)
    (folder / "loop").symlink_to(".")
    assert arrived(world, watch) == 0
    assert watch.folders() == ()


def test_a_missing_folder_is_empty_and_a_lost_volume_an_error(world, folder):
    watch = watching(world, "dbfs:/Volumes/Main/DEFAULT/landing/In/")
    assert watch.trigger.seen["files"] == 0
    write(folder / "Inbox/other")
    write(folder / "In/mine")
    assert arrived(world, watch) == 1
    shutil.rmtree(folder / "In")
    write(folder / "In")
    with pytest.raises(HeadraceError, match="names a file"):
        watch.look(None)
    world.backend.catalog.delete("volume", "main.default.landing")
    with pytest.raises(HeadraceError, match=r"main\.default\.landing, which does not exist"):
        watch.look(None)


def test_what_a_trigger_may_watch(world, folder, tmp_path):
    catalog, lake = world.backend.catalog, tmp_path / "lake"
    DeltaTable.create(lake / "tables/t", Schema([Field("n", "long")]))
    catalog.create("volume", NAMES | {"name": "ext", "volume_type": "EXTERNAL", "storage_location": lake.as_uri()}, "a")
    table = {"name": "t", "table_type": "EXTERNAL", "storage_location": "/Volumes/main/default/ext/tables/t"}
    catalog.create("table", NAMES | table, "ann")
    for name, url in {"azure": "abfss://c@a/x", "here": f"file:{tmp_path}/", "bucket": "s3://b/in"}.items():
        catalog.create("external_location", {"name": name, "url": url}, "ann")
    for url, refusal in {
        "/Volumes/main/default/none/": "main.default.none, which does not exist",
        f"file://{tmp_path}-2": "No external location covers",
        "s3://b/inbox": "No external location covers",
        "abfss://c@a/x": "supports volumes, file: and s3://",
        "/Volumes/main/default/ext": "holds the table main.default.t",
        f"file://{lake}/tables/t/": "holds the table main.default.t",
        f"file://{tmp_path}": "where managed tables are kept",
    }.items():
        with pytest.raises(InvalidParameterError, match=refusal):
            save(world, url)
    save(world, "s3://b/in/2026/")
    watches = [watching(world, url) for url in ("/Volumes/main/default/ext/in", f"file://{lake}/in")]
    write(lake / "in/new")
    assert [arrived(world, watch) for watch in watches] == [1, 1]


def test_a_trial_lists_and_stores_nothing(world, folder):
    job_id = save(world)
    write(folder / "a/b")
    before = world.triggers(job_id)[0]
    job = job_view(world.backend, job_id).saved
    found = try_location(world.backend, job, {"url": VOLUME})
    assert (found["files"], found["newest_path"]) == (1, "a/b")
    assert world.triggers(job_id) == [before]

    (folder / "link").symlink_to(folder / "a")
    with pytest.raises(HeadraceError, match="symbolic link"):
        try_location(world.backend, job, {"url": f"{VOLUME}/link"})


@pytest.mark.parametrize("given", [{}, {"AWS_SKIP_SIGNATURE": "false"}, {"AWS_WEB_IDENTITY_TOKEN_FILE": "no role"}])
def test_s3_without_credentials_is_an_error_that_names_them(monkeypatch, given):
    monkeypatch.setattr(os, "environ", given)
    with pytest.raises(InvalidParameterError, match="AWS_ACCESS_KEY_ID"):
        s3_store("s3://bucket/in")


def test_a_file_that_comes_back_with_its_volume_is_new(world, folder):
    write(folder / "a")
    watch, catalog = watching(world), world.backend.catalog
    catalog.delete("volume", "main.default.landing", force=True)
    with pytest.raises(InvalidParameterError, match="does not exist"):
        watch.look(None)
    catalog.create("volume", NAMES | {"name": "landing"}, "ann")
    write(folder / "a")
    assert arrived(world, watch) == 1


def test_a_file_that_grows_restarts_the_debounce(world, folder):
    job_id = save(world)
    world.edit(job_id, trigger={"file_arrival": {"url": VOLUME, "wait_after_last_change_seconds": 60}})
    watch = watch_of(world, job_id)
    write(folder / "first")
    with (folder / "big").open("w") as growing:
        for _ in range(3):
            print("more", file=growing, flush=True)
            watch.look(None)
            world.advance(50_000)
        assert world.runs_of(job_id) == []
    assert arrived(world, watch) == 2
