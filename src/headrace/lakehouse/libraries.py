"""A bundle's libraries, in the folder `.internal` of its artifact path.

Jobs name a library in a folder that is called after its content, so no deploy changes what a run installs. The latest
of each is also directly in `.internal`, where code that was written for Databricks expects it.
"""

import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from headrace.lakehouse import disk
from headrace.lakehouse.uploads import describe
from headrace.model.deployment import BundleFile
from headrace.model.home import Home

FOLDER = ".internal"
_DIGITS = 16
_CONTENT_FOLDER = re.compile(f"[0-9a-f]{{{_DIGITS}}}")
# `headrace run` starts its run some time after its deploy, and another deploy can come between them.
_GRACE_SECONDS = 3600


def library_path(artifact_path: str, name: str, file: BundleFile) -> str:
    return "/".join((artifact_path, FOLDER, *_parts(name, file)))


def holds(folder: Path, name: str, file: BundleFile) -> bool:
    return _is_at(disk.locate(folder, _parts(name, file)), file)


def put(home: Home, folder: Path, wanted: Mapping[str, BundleFile], sources: Mapping[str, Path]) -> None:
    """`sources` has those that the folder does not hold."""
    for name, file in wanted.items():
        kept, latest = disk.locate(folder, _parts(name, file)), disk.locate(folder, (name,))
        kept.parent.mkdir(parents=True, exist_ok=True)
        os.utime(kept.parent)
        for source, target in ((sources.get(name), kept), (kept, latest)):
            if source and not _is_at(target, file):
                with disk.scratch(home) as staged:
                    disk.place(shutil.copyfile(source, staged), target, overwrite=True)


def remove_others(folder: Path, names: set[str], read_users: Callable[[], str], *, at_once: bool = False) -> None:
    """`read_users` gives the settings of all that can still install a library."""
    users, limit = None, time.time() - _GRACE_SECONDS
    for entry in list(folder.iterdir()) if folder.is_dir() else ():
        if entry.is_file() and entry.name not in names:
            entry.unlink()
        elif _CONTENT_FOLDER.fullmatch(entry.name) and (at_once or entry.lstat().st_mtime < limit):
            users = read_users() if users is None else users
            if f"/{FOLDER}/{entry.name}/" not in users:
                disk.discard(entry)


def _parts(name: str, file: BundleFile) -> disk.Parts:
    return file.digest[:_DIGITS], name


def _is_at(path: Path, file: BundleFile) -> bool:
    return path.is_file() and describe(path).digest == file.digest
