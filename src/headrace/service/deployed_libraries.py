"""Where a deployed bundle's libraries go, and when they are removed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from headrace.lakehouse import disk, libraries, workspace_tree
from headrace.lakehouse.workspace_tree import Tree
from headrace.model.access import Caller
from headrace.model.deployment import BundleFile
from headrace.model.errors import InvalidParameterError, NotFoundError
from headrace.service import volume_files, workspace_access
from headrace.service.backend import Backend
from headrace.store import jobs, runs
from headrace.store.pages import EVERY_ROW


def library_folder(backend: Backend, artifact_path: str) -> Path:
    """If the caller may write there. It need not exist."""
    path = f"{artifact_path}/{libraries.FOLDER}"
    if disk.parse(path)[:1] == ("Volumes",):
        try:
            return volume_files.writable_path(backend, path)
        except NotFoundError as error:
            raise NotFoundError(f"The libraries cannot go to the artifact_path {artifact_path}. {error}") from None
    with backend.database.read() as connection:
        tree, parts = Tree(backend.home, connection), workspace_tree.parse(path)
        workspace_access.require(tree, backend.caller, "CAN_MANAGE", parts, path)
        return tree.file(parts)


def check_names(wanted: Mapping[str, BundleFile]) -> None:
    for name, file in wanted.items():
        if disk.parse(f"/{name}") != (name,) or not re.fullmatch("[0-9a-f]{64}", file.digest):
            raise InvalidParameterError(f"The library {name[:200]!r} needs a plain file name and a SHA-256 digest.")


def remove_unused(backend: Backend, folder: Path, names: set[str], *, at_once: bool = False) -> None:
    def read_users() -> str:
        with backend.database.read() as connection:
            every_job = jobs.list_jobs(connection, Caller("", is_admin=True), EVERY_ROW, name=None)
            snapshots = {job.snapshot for job in every_job}
            snapshots |= {run.current.snapshot for run in runs.active_runs(connection)}
            return str([jobs.load_snapshot(connection, each) for each in snapshots])

    # The deploy is done by now, and the next one tries again.
    with suppress(OSError):
        libraries.remove_others(folder, names, read_users, at_once=at_once)
