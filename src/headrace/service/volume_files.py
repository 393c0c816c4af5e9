"""The files and folders in volumes."""

import itertools
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from headrace.lakehouse import disk
from headrace.lakehouse.disk import Parts
from headrace.lakehouse.names import full_name
from headrace.model.errors import AlreadyExistsError, InvalidParameterError, NotFoundError
from headrace.model.json import Json
from headrace.service import grants
from headrace.service.backend import Backend


def check_upload(backend: Backend, path: str, *, overwrite: bool) -> None:
    with _located(backend, path, writing=True) as (file, _, _):
        if file.is_dir():
            raise AlreadyExistsError(f"Path ({path}) already exists. It is a folder.")
        if file.exists() and not overwrite:
            raise AlreadyExistsError(f"Path ({path}) already exists.")


def upload(backend: Backend, path: str, staged: Path, *, overwrite: bool) -> None:
    with _located(backend, path, writing=True) as (file, volume, inside):
        disk.make_folders(volume, inside[:-1])
        disk.place(staged, file, overwrite=overwrite)


def download(backend: Backend, path: str) -> BinaryIO:
    """The caller closes it."""
    with _located(backend, path) as (file, _, _):
        return disk.open_file(_file(file, path))


def delete_file(backend: Backend, path: str) -> None:
    with _located(backend, path, writing=True) as (file, _, _):
        disk.remove(_file(file, path))


def make_folder(backend: Backend, path: str) -> None:
    with _located(backend, path, writing=True) as (_, volume, inside):
        disk.make_folders(volume, inside)


def writable_path(backend: Backend, path: str) -> Path:
    with _located(backend, path, writing=True) as (found, _, _):
        return found


def check_folder(backend: Backend, path: str) -> None:
    with _located(backend, path) as (folder, _, _):
        _folder(folder, path)


def list_folder(backend: Backend, path: str, *, after: str, limit: int) -> list[Json]:
    with _located(backend, path) as (folder, _, _):
        found = list(itertools.islice(disk.entries(_folder(folder, path), after=after), limit))
    prefix = disk.spelled(disk.parse(path))
    return [
        {"path": f"{prefix}/{name}/", "name": name, "is_directory": True}
        if stat.S_ISDIR(status.st_mode)
        else {
            "path": f"{prefix}/{name}",
            "name": name,
            "is_directory": False,
            "file_size": status.st_size,
            "last_modified": disk.modified_ms(status),
        }
        for name, status in found
    ]


def delete_folder(backend: Backend, path: str) -> None:
    with _located(backend, path, writing=True) as (folder, _, inside):
        if not inside:
            raise InvalidParameterError(f"{path} is a volume. Delete it through the catalog.")
        disk.remove(_folder(folder, path))


@contextmanager
def _located(backend: Backend, path: str, *, writing: bool = False) -> Iterator[tuple[Path, Path, Parts]]:
    """The path on the disk, its volume's folder, and the names between them."""
    parts = disk.parse(path)
    if parts[:1] != ("Volumes",) or len(parts) < 4:
        raise InvalidParameterError(f"The path {path} does not start with /Volumes/<catalog>/<schema>/<volume>.")
    entry = backend.catalog.get("volume", full_name("volume", *parts[1:4]))
    for privilege in ("READ_VOLUME", "WRITE_VOLUME")[: 1 + writing]:
        grants.require(backend, privilege, "volume", entry.full_name)
    with disk.faults(path):
        if location := entry.info.get("location"):
            outside = Path(backend.catalog.on_disk(location))
            yield disk.locate(outside, parts[4:]), outside, parts[4:]
            return
        volume = backend.catalog.folder(entry)
        # A task can remove the folder of a volume that the catalog still has.
        volume.mkdir(parents=True, exist_ok=True)
        inside = (*volume.relative_to(backend.home.volumes).parts, *parts[4:])
        yield disk.locate(backend.home.volumes, inside), volume, parts[4:]


def _file(found: Path, path: str) -> Path:
    if not found.is_file():
        raise NotFoundError(f"There is no file at {path}.")
    return found


def _folder(found: Path, path: str) -> Path:
    if not found.is_dir():
        raise NotFoundError(f"There is no folder at {path}.")
    return found
