import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.runtime.dbutils.fs import FileInfo, FileSystem
from headrace.runtime.paths import Paths

V = "/Volumes/main/default/v"


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "můj home")
    home.create()
    (home.volumes / "main/default/v").mkdir(parents=True)
    return home


@pytest.fixture
def volume(home):
    return home.volumes / "main/default/v"


@pytest.fixture
def fs(home):
    fs = FileSystem(Paths(home, mounted=False))
    fs.put(f"{V}/in/a.txt", "a")
    fs.put(f"{V}/in/in/a.txt", "deep")
    return fs


def tree(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_ls(fs, volume):
    os.utime(volume / "in/a.txt", (5, 5))
    (volume / "in/z").symlink_to("nowhere")
    file, folder, link = fs.ls(f"{V}/in/")
    assert file == FileInfo(f"dbfs:{V}/in/a.txt", "a.txt", 1, 5000)
    assert (folder[:3], link.name) == ((f"dbfs:{V}/in/in/", "in/", 0), "z")
    assert (file.isFile(), file.isDir(), folder.isFile(), folder.isDir()) == (True, False, False, True)
    assert fs.ls(file.path) == [file]
    assert fs.ls(f"file://{volume}/in")[0].path == f"file:{volume}/in/a.txt"
    assert [each.path for each in fs.ls("/Volumes/main/default")] == [f"dbfs:{V}/"]


def test_a_bare_path_is_on_dbfs(fs, home):
    assert fs.mkdirs("/tmp/a b")
    assert tree(home.dbfs) == {"tmp": False, "tmp/a b": False}
    assert fs.ls("/")[0].path == "dbfs:/tmp/"


def test_put_and_head(fs, volume):
    assert fs.put(f"{V}/t", "\ufeffž\r\n日本")
    assert (volume / "t").read_bytes() == "\ufeffž\r\n日本".encode()
    assert (fs.head(f"{V}/t"), fs.head(f"{V}/t", 11), fs.head(f"{V}/t", 0)) == ("ž\r\n日本", "ž\r\n日", "")
    assert fs.put(f"{V}/t", "new", overwrite=True)
    assert fs.head(f"{V}/t") == "new"


def test_one_of_several_puts_wins(fs):
    with ThreadPoolExecutor(8) as pool:
        puts = [pool.submit(fs.put, f"{V}/claim", str(number)) for number in range(8)]
    assert [str(number) for number, put in enumerate(puts) if not put.exception()] == [fs.head(f"{V}/claim")]


def test_a_copy_that_fails_shows_nothing_in_the_volume(fs, home, volume, monkeypatch):
    before, during = tree(home.root), []

    def fill_the_disk(source, staged):
        staged.write_text("half")
        during.append(tree(volume))
        raise OSError("No space left on device")

    monkeypatch.setattr(shutil, "copyfile", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        fs.cp(f"{V}/in/a.txt", f"{V}/in/in/a.txt")
    assert (tree(home.root), during) == (before, [tree(volume)])


@pytest.mark.parametrize("verb", ["cp", "mv"])
@pytest.mark.parametrize(
    ("source", "dest", "arrived"),
    [
        ("in/a.txt", "/out/b.txt", {"b.txt": "a"}),
        ("in/a.txt", "/out", {"a.txt": "a"}),
        ("in/a.txt", "/out/new/", {"new": False, "new/a.txt": "a"}),
        ("in/a.txt", "/out/old", {"old": "a"}),
        ("in", "/out", {"a.txt": "a", "in": False, "in/a.txt": "deep"}),
    ],
)
def test_where_files_arrive(fs, home, volume, verb, source, dest, arrived):
    fs.put("/out/old", "old")
    assert getattr(fs, verb)(f"{V}/{source}", dest, recurse=True)
    assert tree(home.dbfs / "out") == {"old": "old"} | arrived
    assert (volume / source).exists() == (verb == "cp")


def test_moving_a_link_keeps_its_content(fs, home, volume):
    (volume / "link").symlink_to("in/a.txt")
    fs.mv(f"{V}/link", "/b")
    assert (tree(home.dbfs), list(volume.iterdir())) == ({"b": "a"}, [volume / "in"])


def test_rm(fs, volume, tmp_path):
    (volume / "link").symlink_to(tmp_path)
    fs.mkdirs(f"{V}/empty")
    assert [fs.rm(f"{V}/{name}") for name in ("link", "empty", "in/a.txt", "missing")] == [True, True, True, False]
    assert tree(volume) == {"in": False, "in/in": False, "in/in/a.txt": "deep"}
    assert fs.rm(f"{V}/in", recurse=True)
    assert list(volume.iterdir()) == []


@pytest.mark.parametrize("call", [("rm", V), ("rm", f"file:{V}/"), ("mv", V, "/out")], ids=str)
def test_a_volume_is_emptied_and_stays(fs, volume, call):
    assert getattr(fs, call[0])(*call[1:], recurse=True)
    assert list(volume.iterdir()) == []


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (("ls", f"{V}/no"), FileNotFoundError, f"java.io.FileNotFoundException: .* dbfs:{V}/no"),
        (("head", f"{V}/no"), FileNotFoundError, "java.io.FileNotFoundException"),
        (("mv", f"{V}/no", "/x"), FileNotFoundError, "java.io.FileNotFoundException"),
        (("put", f"{V}2/x", ""), FileNotFoundError, "volume main.default.v2"),
        (("put", f"{V}/../x", ""), FileNotFoundError, "volume main.default.x"),
        (("mkdirs", "/Volumes/other"), FileNotFoundError, "CREATE VOLUME"),
        (("rm", f"{V}2/x"), FileNotFoundError, "volume main.default.v2"),
        (("cp", f"{V}/in/a.txt", "/Volumes/main/default"), FileNotFoundError, "CREATE VOLUME"),
        (("mv", f"{V}/in", "/Volumes/main/default", True), FileNotFoundError, "CREATE VOLUME"),
        (("put", f"{V}/in/a.txt", "b"), FileExistsError, "overwrite=True"),
        (("put", f"{V}/in", "b", True), IsADirectoryError, f"{V}/in"),
        (("put", f"{V}/x", b"bytes"), TypeError, "must be a str"),
        (("head", f"{V}/in"), IsADirectoryError, f"{V}/in"),
        (("head", f"{V}/in/a.txt", -1), InvalidParameterError, "negative"),
        (("cp", f"{V}/in", "/x"), InvalidParameterError, "recurse=True"),
        (("cp", f"{V}/in/in", f"{V}/in/a.txt", True), NotADirectoryError, "a.txt"),
        (("cp", f"{V}/in", f"{V}/in/x", True), InvalidParameterError, "into itself"),
        (("mv", f"{V}/in", V, True), InvalidParameterError, "into itself"),
        (("mv", f"{V}/in/a.txt", f"{V}/in"), InvalidParameterError, "into itself"),
        (("rm", f"{V}/in"), InvalidParameterError, "recurse=True"),
        (("rm", V), InvalidParameterError, "recurse=True"),
        (("rm", f"{V}/..", True), InvalidParameterError, "DROP SCHEMA"),
        (("mv", "/Volumes/main", "/x", True), InvalidParameterError, "DROP CATALOG"),
        (("rm", "/Volumes", True), InvalidParameterError, "root folder"),
        (("rm", "dbfs:/", True), InvalidParameterError, "root folder"),
        (("rm", "file:/Workspace", True), InvalidParameterError, "root folder"),
        (("rm", "", True), InvalidParameterError, "empty"),
        (("ls", "s3://bucket/x"), InvalidParameterError, "s3://"),
        (("mv", f"{V}/in/a.txt", "abfss://c@a/x"), InvalidParameterError, "abfss://"),
        (("mount", "s3://bucket", "/mnt/x"), InvalidParameterError, "/mnt/x: DBFS mounts are not supported"),
        (("updateMount", "s3://bucket", "/mnt/x"), InvalidParameterError, "not supported"),
        (("unmount", "/mnt/x"), InvalidParameterError, "not supported"),
    ],
    ids=str,
)
def test_a_refused_call_changes_nothing(fs, home, call, error, message):
    before = tree(home.root)
    with pytest.raises(error, match=message):
        getattr(fs, call[0])(*call[1:])
    assert tree(home.root) == before


def test_a_folder_that_holds_the_home_is_not_removed(fs, tmp_path):
    with pytest.raises(InvalidParameterError, match="root folder"):
        fs.rm(f"file:{tmp_path}", True)


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to(".")], ids=["pipe", "loop"])
def test_what_cannot_be_copied_is_refused_before_any_copy(fs, home, volume, make):
    make(volume / "in/z")
    with pytest.raises(InvalidParameterError, match="in/z"):
        fs.cp(f"{V}/in", "/out", True)
    assert tree(home.dbfs) == {}


def test_both_spellings_of_parameters(fs):
    fs.put(file="/a", contents="text", overwrite=False)
    fs.cp(source="/a", dest="/b")
    fs.mv(from_="/b", to="/c")
    assert fs.head(file="/c", maxBytes=2) == fs.head("/c", max_bytes=2) == "te"
    assert fs.ls(dir="/c") == fs.ls(path="/c")
    assert (fs.mounts(), fs.refreshMounts()) == ([], True)


def test_help(fs, capsys):
    fs.help("mkdirs")
    assert capsys.readouterr().out == "mkdirs(dir: str) -> bool\n"
    fs.help()
    assert {"cp", "ls", "rm"} <= {line.partition("(")[0] for line in capsys.readouterr().out.splitlines()}
