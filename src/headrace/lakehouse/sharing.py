"""The folder of tables, volumes, workspace files and logs that all machines of one workspace see, at the same path."""

import os
from contextlib import suppress
from pathlib import Path

from headrace.model.durability import flush
from headrace.model.errors import InvalidStateError
from headrace.model.home import Home
from headrace.store import shared_folder
from headrace.store.database import Database

MARKER = "workspace-id"


def shared_entries(home: Home) -> list[Path]:
    return [home.tables, home.volumes, home.workspace, home.dbfs, home.logs, home.synced, home.secrets_key]


def settle(home: Home, database: Database, wanted: Path | None, *, needed: bool) -> None:
    """Points the home at the workspace's files. If they are `needed` elsewhere and none is named, they stay in it."""
    with database.read() as connection:
        recorded = shared_folder.recorded(connection)
    if (wanted and str(wanted) != recorded) or (needed and not recorded):
        with database.write() as connection:
            before = shared_folder.recorded(connection)
            current = Path(before or home.shared)
            recorded = str(wanted or current)
            _adopt(Path(recorded), current, database.workspace.workspace_id, was_shared=bool(before))
            shared_folder.record(connection, recorded)
    if recorded:
        require_visible(Path(recorded), database.workspace.workspace_id)
        link(home, Path(recorded))


def require_visible(folder: Path, workspace_id: int) -> None:
    """A mount that is missing looks like an empty folder, and tasks would write where nobody else reads."""
    if _owner(folder) != str(workspace_id):
        raise InvalidStateError(
            f"This workspace's files are not at {folder} on this machine. Mount them there or, if they have moved, "
            "name their folder in HEADRACE_SHARED."
        )


def link(home: Home, folder: Path) -> None:
    if folder == home.root:
        home.shared_link.unlink(missing_ok=True)
    elif folder != home.shared:
        staged = home.root / f"shared.{os.getpid()}"
        staged.symlink_to(folder)
        staged.replace(home.shared_link)
    home.create()


def mark(folder: Path, workspace_id: int) -> None:
    (folder / MARKER).write_text(f"{workspace_id}\n")
    flush(folder / MARKER)
    flush(folder)


def _adopt(folder: Path, current: Path, workspace_id: int, *, was_shared: bool) -> None:
    if not folder.is_dir():
        raise InvalidStateError(f"The shared folder {folder} does not exist.")
    if (owner := _owner(folder)) and owner != str(workspace_id):
        raise InvalidStateError(f"{folder} holds the files of another workspace.")
    if owner:
        return
    if folder != current:
        if was_shared:
            require_visible(current, workspace_id)
        if any(
            entry.is_file() or any(files for _, _, files in os.walk(entry)) for entry in shared_entries(Home(current))
        ):
            raise InvalidStateError(
                f"This workspace has files in {current}. Move them with `headrace migrate --shared {folder}`."
            )
    mark(folder, workspace_id)


def _owner(folder: Path) -> str | None:
    with suppress(FileNotFoundError):
        return (folder / MARKER).read_text().strip()
    return None
