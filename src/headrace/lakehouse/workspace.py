"""Puts a bundle's files into the workspace, which tasks see as `/Workspace`.

Tasks write there too. A manifest for each destination lists the files that came from the bundle, and only those are
ever removed.
"""

import glob
import hashlib
import itertools
import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from headrace.lakehouse import disk
from headrace.model.durability import flush
from headrace.model.errors import InvalidParameterError, InvalidStateError
from headrace.model.home import Home
from headrace.model.limits import MIB
from headrace.model.locks import held
from headrace.runtime.paths import Paths


def locked(home: Home) -> AbstractContextManager[None]:
    """Taken for every change that Headrace makes to the workspace, and before any transaction that writes."""
    return held(home.shared_run / "workspace.lock")


def sync_files(home: Home, destination: str, source_root: Path, files: Iterable[Path]) -> None:
    """Makes the workspace folder `destination` hold `files`, which are relative to `source_root`.

    A link is copied as the file that it points to. Dangling links and special files are left out.
    """
    home.create()
    try:
        folder = _folder(home, destination)
        wanted = {_relative(file, source_root) for file in files if (source_root / file).is_file()}
        with locked(home):
            earlier = synced_files(home, folder)
            # Listed before they are copied, so that a sync that is killed leaves no file unaccounted for.
            if wanted - earlier:
                _record(home, folder, earlier | wanted)
            _make_room(folder, earlier - wanted, wanted)
            for file in sorted(wanted):
                _update(source_root / file, folder / file, _staged(home))
            if earlier - wanted:
                _record(home, folder, wanted)
    except OSError as error:
        raise InvalidStateError(f"Cannot copy the bundle's files to {destination}: {error}") from error


@contextmanager
def replacing_files(home: Home, folder: Path, wanted: set[Path], staged: Mapping[Path, Path]) -> Iterator[None]:
    """Makes `folder` hold `wanted`, durably, and puts back what it held if that or the block fails.

    `staged` has the new content of those that change. The caller holds the lock.
    """
    earlier = synced_files(home, folder)
    touched = (earlier - wanted) | staged.keys()
    with disk.scratch(home) as keep:
        keep.mkdir()
        kept = {file: keep / str(number) for number, file in enumerate(touched) if is_plain_file(folder, file)}
        for file, copy in kept.items():
            copy.hardlink_to(folder / file)
        if wanted - earlier:
            _record(home, folder, earlier | wanted)
        try:
            _move_in(home, folder, earlier - wanted, staged)
            yield
        except BaseException:
            _move_in(home, folder, staged.keys() - kept.keys(), kept)
            with suppress(OSError):
                _record(home, folder, earlier)
            raise
    if earlier - wanted:
        # The change is made by now, and the next one corrects a list that is too long.
        with suppress(OSError):
            _record(home, folder, wanted)


def synced_files(home: Home, folder: Path) -> set[Path]:
    manifest = _manifest(home, folder)
    return set(map(Path, json.loads(manifest.read_bytes()))) if manifest.exists() else set()


def is_plain_file(folder: Path, file: Path) -> bool:
    return (folder / file).is_file() and not any((folder / step).is_symlink() for step in (file, *file.parents[:-1]))


def _manifest(home: Home, folder: Path) -> Path:
    return home.synced / f"{hashlib.sha256(bytes(folder.relative_to(home.workspace))).hexdigest()}.json"


def _staged(home: Home) -> Path:
    """Destinations can lie inside one another, so all share one lock, and with it one staging file."""
    return home.shared_run / "workspace.staged"


def _make_room(folder: Path, gone: Iterable[Path], coming: Iterable[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in gone:
        _remove(folder, file)
    for parent in sorted({parent for file in coming for parent in file.parents[:-1]}):
        _make_folder(folder / parent)


def _move_in(home: Home, folder: Path, gone: set[Path], staged: Mapping[Path, Path]) -> None:
    _make_room(folder, gone, staged)
    for file, content in staged.items():
        _replace(content, folder / file)
    for parent in {parent for file in (*gone, *staged) for parent in (folder / file).parents}:
        if parent.is_relative_to(home.workspace) and parent.is_dir():
            flush(parent)


def _folder(home: Home, destination: str) -> Path:
    folder = Paths(home, mounted=False).code(destination)
    if folder.is_relative_to(home.volumes):
        raise InvalidParameterError(f"Cannot sync files to {destination}: use a folder in /Workspace, not in /Volumes")
    workspace = home.workspace.resolve()
    if "\0" in destination or not folder.is_absolute() or not folder.resolve().is_relative_to(workspace):
        raise InvalidParameterError(f"Cannot sync files to {destination}: it is outside /Workspace")
    return home.workspace / folder.resolve().relative_to(workspace)


def _relative(file: Path, source_root: Path) -> Path:
    relative = Path(os.path.relpath(source_root / file, source_root))
    if relative.parts[0] == "..":
        raise InvalidParameterError(f"Cannot sync {file}: it is outside {source_root}")
    return relative


def _record(home: Home, folder: Path, files: set[Path]) -> None:
    manifest, staged = _manifest(home, folder), _staged(home)
    manifest.parent.mkdir(exist_ok=True)
    staged.unlink(missing_ok=True)
    with staged.open("w") as stream:
        json.dump(sorted(map(str, files)), stream)
        stream.flush()
        os.fsync(stream.fileno())
    staged.replace(manifest)


def _remove(folder: Path, file: Path) -> None:
    target = folder / file
    # A task may have put a folder in the file's place, or a link to somewhere else in its folder's.
    if target.is_dir() or any((folder / parent).is_symlink() for parent in file.parents[:-1]):
        return
    with suppress(FileNotFoundError, NotADirectoryError):
        target.unlink()
    forget_bytecode(target)
    with suppress(OSError):
        (target.parent / "__pycache__").rmdir()
    with suppress(OSError):
        for parent in file.parents[:-1]:
            (folder / parent).rmdir()


def _make_folder(path: Path) -> None:
    if path.is_symlink() or (path.exists() and not path.is_dir()):
        _set_aside(path)
    path.mkdir(exist_ok=True)


def _update(source: Path, target: Path, staged: Path) -> None:
    executable = source.stat().st_mode & stat.S_IXUSR
    if target.is_file() and target.lstat().st_mode & stat.S_IXUSR == executable and _same_bytes(source, target):
        return
    staged.unlink(missing_ok=True)
    staged.touch(mode=0o777 if executable else 0o666)
    shutil.copyfile(source, staged)
    _replace(staged, target)


def _replace(staged: Path, target: Path) -> None:
    if target.is_dir():
        _set_aside(target)
    staged.replace(target)
    forget_bytecode(target)


def _same_bytes(first: Path, second: Path) -> bool:
    """`filecmp` caches its answers by size and time, and so can miss an edit."""
    with first.open("rb") as one, second.open("rb") as other:
        while (block := one.read(MIB)) == other.read(MIB):
            if not block:
                return True
    return False


def _set_aside(path: Path) -> None:
    """Keeps what a task wrote where the bundle now needs the name."""
    names = (path.with_name(f"{path.name}.kept-{number}") for number in itertools.count(1))
    path.rename(next(name for name in names if not os.path.lexists(name)))


def forget_bytecode(file: Path) -> None:
    """Python trusts cached bytecode while the source has the same size and was changed in the same second."""
    if file.suffix == ".py":
        for cached in (file.parent / "__pycache__").glob(f"{glob.escape(file.stem)}.*.pyc"):
            cached.unlink(missing_ok=True)
