"""Files in the workspace, volumes and DBFS, as requests reach them.

A request's path never leaves its folder: it holds no `..`, and no link on it is followed. A file is written in the
staging folder and then given its name, so it appears whole or not at all.
"""

import errno
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias
from uuid import uuid4

from headrace.model import limits
from headrace.model.durability import flush
from headrace.model.errors import (
    AlreadyExistsError,
    DirectoryNotEmptyError,
    InvalidParameterError,
    InvalidStateError,
    NotFoundError,
)
from headrace.model.home import Home

Parts: TypeAlias = tuple[str, ...]

_ABANDONED_SECONDS = 24 * 3600


def parse(path: str) -> Parts:
    parts = tuple(part for part in path.split("/") if part not in ("", "."))
    if not is_text(path):
        fault = "is not UTF-8 text"
    elif len(path.encode()) > limits.PATH_BYTES or len(parts) > limits.PATH_DEPTH:
        fault = f"is longer than {limits.PATH_BYTES} bytes or {limits.PATH_DEPTH} names"
    elif any(len(part.encode()) > limits.FILE_NAME_BYTES for part in parts):
        fault = f"has a name that is longer than {limits.FILE_NAME_BYTES} bytes"
    elif "\0" in path:
        fault = "holds a NUL character"
    elif ".." in parts:
        fault = "holds '..', which could leave its folder"
    elif not path.startswith("/"):
        fault = "does not start with '/'"
    else:
        return parts
    raise InvalidParameterError(f"The path {path[:200]!r} {fault}.")


def spelled(parts: Parts) -> str:
    return "/" + "/".join(parts)


def is_text(name: str) -> bool:
    """Python shows bytes that are not UTF-8 as surrogates, which JSON and the store cannot hold."""
    return name.encode(errors="replace").decode() == name


def locate(root: Path, parts: Parts) -> Path:
    """It need not exist."""
    for part in parts:
        root /= part
        if root.is_symlink():
            raise InvalidParameterError(f"'{part}' is a symbolic link, which could leave its folder.")
    return root


@contextmanager
def faults(path: str) -> Iterator[None]:
    """Tells what the disk refused in terms of the request's `path`."""
    try:
        yield
    except OSError as error:
        match error.errno:
            case errno.ENOENT | errno.ENOTDIR:
                raise missing(path) from None
            case errno.EEXIST:
                raise AlreadyExistsError(f"Path ({path}) already exists.") from None
            case errno.ENOTEMPTY:
                raise DirectoryNotEmptyError(f"Folder ({path}) is not empty.") from None
            case errno.EISDIR | errno.ENAMETOOLONG:
                raise InvalidParameterError(f"Cannot use {path}: {error.strerror}.") from None
        raise InvalidStateError(f"The server's disk refused {path}: {error.strerror}.") from error


def missing(path: str) -> NotFoundError:
    return NotFoundError(f"Path ({path}) doesn't exist.")


def status(path: Path) -> os.stat_result | None:
    """Of a plain file or a folder. Links, pipes and sockets are not served."""
    with suppress(FileNotFoundError, NotADirectoryError):
        found = path.lstat()
        if stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode):
            return found
    return None


def modified_ms(found: os.stat_result) -> int:
    return found.st_mtime_ns // 1_000_000


def entries(folder: Path, *, after: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """By name."""
    for name in sorted(entry.name for entry in folder.iterdir() if entry.name > after):
        if is_text(name) and (found := status(folder / name)):
            yield name, found


def open_file(path: Path) -> BinaryIO:
    if not status(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return path.open("rb")


def staging(home: Home) -> Path:
    """What a killed server or a lost client left here is removed after a day."""
    folder = home.shared_run / "staging"
    folder.mkdir(exist_ok=True)
    for entry in folder.iterdir():
        with suppress(FileNotFoundError):
            if entry.lstat().st_mtime < time.time() - _ABANDONED_SECONDS:
                discard(entry)
    return folder


@contextmanager
def scratch(home: Home) -> Iterator[Path]:
    """A free name in the staging folder."""
    path = staging(home) / uuid4().hex
    try:
        yield path
    finally:
        discard(path)


def discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def place(staged: Path, target: Path, *, overwrite: bool) -> None:
    """Without `overwrite`, exactly one of several writers succeeds, be they requests or tasks."""
    flush(staged)
    give_name = os.replace if overwrite else os.link
    try:
        give_name(staged, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        nearby = target.with_name(f".{staged.name}")
        try:
            flush(shutil.copyfile(staged, nearby))
            give_name(nearby, target)
        finally:
            nearby.unlink(missing_ok=True)
    flush(target.parent)


def make_folders(root: Path, parts: Parts) -> None:
    for part in parts:
        root /= part
        if not root.is_dir():
            try:
                root.mkdir(exist_ok=True)
            except FileExistsError:
                raise AlreadyExistsError(f"Cannot make the folder '{part}': a file of that name exists.") from None
            flush(root.parent)


def remove(path: Path, *, recursive: bool = False) -> None:
    if not path.is_dir():
        path.unlink()
    elif recursive:
        shutil.rmtree(path)
    else:
        path.rmdir()
    flush(path.parent)
