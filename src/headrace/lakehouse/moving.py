"""Moves the files that every machine must see to another folder.

They are copied, the store names the new folder, and only then do the old ones go. A note in the new folder says that
what it holds is this move's own work, so a move that was killed can be repeated.
"""

import os
import shutil
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection

from headrace.lakehouse import sharing
from headrace.lakehouse.copying import copy_entry, relink
from headrace.model.durability import flush
from headrace.model.errors import InvalidParameterError, InvalidStateError
from headrace.model.home import Home
from headrace.runtime.paths import Paths
from headrace.store import securables, shared_folder
from headrace.store.database import Database
from headrace.store.pages import EVERY_ROW
from headrace.store.securables import Kind, Securable


def move_files(home: Home, database: Database, folder: Path) -> bool:
    """Says whether there was anything left to do."""
    workspace_id = database.workspace.workspace_id
    note = folder / f".headrace-moving-{workspace_id}"
    # The transaction keeps out a server that starts meanwhile, on any machine.
    with database.write() as connection:
        recorded = shared_folder.recorded(connection)
        source = Path(recorded or home.shared)
        if source != folder:
            if recorded:
                sharing.require_visible(source, workspace_id)
            _check(connection, home, source, folder, note)
            _copy(connection, home, source, folder, note)
            shared_folder.record(connection, str(folder))
    if not note.exists():
        sharing.settle(home, database, None, needed=False)
        return False
    sharing.mark(folder, workspace_id)
    sharing.link(home, folder)
    flush(home.root)
    source = Path(os.fsdecode(note.read_bytes()))
    (source / sharing.MARKER).unlink(missing_ok=True)
    _clear(home, source)
    note.unlink()
    return True


def _check(connection: Connection, home: Home, source: Path, folder: Path, note: Path) -> None:
    if not folder.is_dir():
        raise InvalidParameterError(f"The shared folder {folder} does not exist.")
    if any(folder.is_relative_to(each.resolve()) for each in (home.root, source, *sharing.shared_entries(home))):
        raise InvalidParameterError(f"{folder} is inside the home or its files. Name a folder outside them.")
    present = [each for each in folder.iterdir() if each.name != "lost+found" and not each.name.startswith(".")]
    if (folder / sharing.MARKER).exists() or (present and not note.exists()):
        raise InvalidParameterError(f"{folder} is not empty. Name an empty folder.")
    # This fails for a link to a disk that is not mounted.
    home.create()
    moving = [source / entry.name for entry in sharing.shared_entries(home)]
    for each in (*_located(connection, "table"), *_located(connection, "volume")):
        location = each.info["location"]
        if any(map(Path(Paths(Home(folder), mounted=False).storage(location)).is_relative_to, moving)):
            raise InvalidStateError(
                f"The external {each.kind} {each.full_name} is at {location}, whose files would move. "
                "Drop it, which keeps them, and create it again with a /Volumes or dbfs: location."
            )


def _copy(connection: Connection, home: Home, source: Path, folder: Path, note: Path) -> None:
    note.write_bytes(os.fsencode(source))
    flush(note)
    flush(folder)
    _clear(home, folder)
    for entry in sharing.shared_entries(home):
        copy_entry((source / entry.name).resolve(), folder / entry.name)
        # The copy passes over what vanishes, and so also over a mount that does.
        if (had := _count_files((source / entry.name).resolve())) != (has := _count_files(folder / entry.name)):
            raise InvalidStateError(
                f"The copy of {source / entry.name} has {has} of its {had} files. Nothing has moved."
            )
    for volume in _located(connection, "volume"):
        relink(Home(folder).volumes.joinpath(*volume.full_name.split(".")), volume.info["location"], Home(folder))
    os.sync()


def _count_files(entry: Path) -> int:
    below = (Path(parent, name) for parent, _, names in os.walk(entry) for name in names)
    return sum(not each.is_symlink() and each.is_file() for each in chain([entry], below))


def _located(connection: Connection, kind: Kind) -> list[Securable]:
    return [each for each in securables.all_of_kind(connection, kind, "", EVERY_ROW.limit) if "location" in each.info]


def _clear(home: Home, folder: Path) -> None:
    """By name, because `home` may lead to either folder by now. Of a link to another disk, only the link goes."""
    for entry in (folder / each.name for each in sharing.shared_entries(home)):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink(missing_ok=True)
