"""Deploying a bundle as the server's jobs, and destroying it.

A deploy is rehearsed first, in a transaction that is rolled back, so whatever would be refused is refused before
anything changes. It is then applied under the workspace's lock: the catalog, the files, and the jobs in one
transaction. If that last step fails all the same, the files are put back.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from headrace.lakehouse import disk, libraries, workspace_tree
from headrace.lakehouse.disk import Parts
from headrace.lakehouse.uploads import Upload, describe
from headrace.lakehouse.workspace import is_plain_file, locked, replacing_files, synced_files
from headrace.lakehouse.workspace_tree import Tree
from headrace.model.access import Guarded
from headrace.model.deployment import BundleFile, Change, Deployed, Deployment, Outcome, Piece, Place
from headrace.model.errors import HeadraceError, InvalidParameterError, InvalidStateError
from headrace.service import access, workspace_access
from headrace.service.backend import Backend
from headrace.service.calls import remote, remote_and_repeatable
from headrace.service.deployed_access import declared, rehearse_grants
from headrace.service.deployed_jobs import managed_jobs, save_jobs
from headrace.service.deployed_libraries import check_names, library_folder, remove_unused
from headrace.service.grants import set_grants
from headrace.service.jobs import announce_change
from headrace.service.secrets import ensure_scope
from headrace.service.workspace import forget_deleted
from headrace.store import jobs, permissions, securables, triggers, workspace_objects
from headrace.store.securables import Kind, Securable


class _RehearsedError(Exception):
    """Rolls back a transaction that met no refusal."""


@remote_and_repeatable
def job_ids(backend: Backend, root_path: str) -> dict[str, int]:
    """Of the deployed jobs that the caller can view."""
    with backend.database.read() as connection:
        return {
            key: job.job_id
            for key, job in jobs.jobs_of_bundle(connection, _identity(root_path), local=False).items()
            if permissions.allows(connection, backend.caller, Guarded.JOB, "CAN_VIEW", job.job_id)
        }


@remote_and_repeatable
def upload(backend: Backend, place: Place, upload_name: str, pieces: list[Piece]) -> None:
    with disk.faults(place.file_path):
        _managed_folder(backend, place)
        sent = Upload(backend.home, backend.caller.name, upload_name)
        try:
            for piece in pieces:
                sent.add(piece)
        except BaseException:
            sent.discard()
            raise


@remote
def deploy(backend: Backend, deployment: Deployment, upload_name: str) -> Outcome | list[str]:
    """If it lacks some files it changes nothing, and gives their digests to be uploaded."""
    home, files = backend.home, _checked_files(deployment)
    sent, lacking = Upload(home, backend.caller.name, upload_name), set()
    try:
        with _locked_folder(backend, deployment.place) as folder:
            with suppress(_RehearsedError), backend.database.write() as connection:
                new_in_catalog = _missing_from_catalog(connection, deployment)
                # A job's trigger may watch a volume that this deploy is about to make.
                for kind, name in new_in_catalog:
                    securables.insert(connection, Securable(kind, name, {"owner": backend.caller.name}))
                regrants = rehearse_grants(connection, backend.caller, deployment)
                _save(connection, backend, deployment)
                raise _RehearsedError
            present = {name: describe(folder / name) for name in files if is_plain_file(folder, name)}
            changed = {name: file for name, file in files.items() if present.get(name) != file}
            new_libraries = _new_libraries(backend, deployment, new_in_catalog)
            if lacking := {
                file.digest for file in (*changed.values(), *new_libraries.values()) if not sent.has(file.digest)
            }:
                return sorted(lacking)
            staged = {name: sent.stage(name, file) for name, file in changed.items()}
            sources = {name: sent.stage(Path(libraries.FOLDER, name), file) for name, file in new_libraries.items()}
            gone = synced_files(home, folder) - files.keys()
            backend.catalog.ensure(
                catalogs=deployment.catalogs,
                schemas=deployment.schemas,
                volumes=deployment.volumes,
                owner=backend.caller.name,
            )
            for regrant in regrants:
                set_grants(backend, *regrant)
            for parts in _folders(deployment.place):
                disk.make_folders(home.workspace, parts)
            shelf = library_folder(backend, deployment.place.artifact_path) if deployment.libraries else None
            if shelf:
                libraries.put(home, shelf, deployment.libraries, sources)
            with replacing_files(home, folder, set(files), staged), backend.database.write() as connection:
                before = managed_jobs(connection, backend, _identity(deployment.place.root_path))
                # A file can give way to a folder, or the reverse, within one deploy.
                replaced = gone | (changed.keys() - present.keys())
                paths = (str((folder / name).relative_to(home.workspace)) for name in replaced)
                workspace_objects.forget(connection, filter(disk.is_text, paths))
                saved = _save(connection, backend, deployment)
                # A new job with no trigger is of no concern to the engine yet.
                of_concern = {key: each for key, each in saved.job_ids.items() if triggers.of_job(connection, each)}
                of_concern |= {key: job.job_id for key, job in before.items()}
            if shelf and not deployment.keeps_old_libraries:
                remove_unused(backend, shelf, set(deployment.libraries))
    finally:
        if not lacking:
            sent.discard()
    changed_jobs = (change.name for change in saved.changes if change.kind == "job")
    announce_change(backend, *(of_concern[key] for key in changed_jobs if key in of_concern))
    in_files = [Change("updated" if name in present else "created", "file", str(name)) for name in sorted(changed)]
    in_files += [Change("deleted", "file", _shown(name)) for name in sorted(gone)]
    in_files += [Change("created", "library", name) for name in new_libraries]
    in_catalog = [Change("created", *each) for each in new_in_catalog]
    in_catalog += [Change("updated", "grants", each.name) for each in regrants]
    return Outcome(saved.job_ids, [*in_catalog, *in_files, *saved.changes])


@remote_and_repeatable
def deployed(backend: Backend, place: Place) -> Deployed:
    """What `destroy` would remove."""
    with _locked_folder(backend, place) as folder, backend.database.read() as connection:
        return _deployed(connection, backend, place, folder)


@remote
def destroy(backend: Backend, place: Place, agreed: Deployed) -> None:
    """Removes the bundle's jobs and files. What tasks wrote stays, and so does all in the catalog."""
    with _locked_folder(backend, place) as folder:
        with backend.database.read() as connection:
            if _deployed(connection, backend, place, folder) != agreed:
                raise InvalidStateError("The bundle was deployed or destroyed meanwhile, so nothing was removed.")
        with replacing_files(backend.home, folder, set(), {}), backend.database.write() as connection:
            save_jobs(connection, backend, _identity(place.root_path), {})
        # Elsewhere, other bundles may keep their libraries too.
        if place.artifact_path.startswith(f"{place.root_path}/"):
            _remove_libraries(backend, place.artifact_path)
        for parts in sorted(_folders(place), key=len, reverse=True):
            with suppress(OSError):
                if parts:
                    backend.home.workspace.joinpath(*parts).rmdir()
    announce_change(backend, *agreed.job_ids.values())


def _deployed(connection: Connection, backend: Backend, place: Place, folder: Path) -> Deployed:
    known = managed_jobs(connection, backend, _identity(place.root_path))
    files = [_shown(name) for name in synced_files(backend.home, folder) if is_plain_file(folder, name)]
    return Deployed({key: known[key].job_id for key in sorted(known)}, sorted(files))


def _shown(name: Path) -> str:
    """`headrace run` can have synced a name that is not text."""
    return bytes(name).decode(errors="replace")


def _identity(root_path: str) -> str:
    parts = disk.parse(root_path)
    if parts[:1] not in (("Workspace",), ("Volumes",)):
        raise InvalidParameterError(f"The root path {root_path} is in neither /Workspace nor /Volumes.")
    return disk.spelled(parts)


def _folders(place: Place) -> list[Parts]:
    """The bundle's outermost folders in the workspace come first, and that of its files last."""
    if disk.parse(place.file_path)[:1] != ("Workspace",):
        raise InvalidParameterError(f"The file path {place.file_path} is not in /Workspace.")
    in_volume = _identity(place.root_path).startswith("/Volumes")
    return [workspace_tree.parse(path) for path in ([] if in_volume else [place.root_path]) + [place.file_path]]


def _managed_folder(backend: Backend, place: Place) -> Path:
    """Where the files go, if the caller may deploy there."""
    with backend.database.read() as connection:
        tree = Tree(backend.home, connection)
        for parts in _folders(place):
            workspace_access.require(tree, backend.caller, "CAN_MANAGE", parts, disk.spelled(("Workspace", *parts)))
            folder = tree.file(parts)
            if any(each.exists() and not each.is_dir() for each in (folder, *folder.parents)):
                raise InvalidStateError(f"A file is in the way of the folder {disk.spelled(('Workspace', *parts))}.")
    return folder


@contextmanager
def _locked_folder(backend: Backend, place: Place) -> Iterator[Path]:
    with disk.faults(place.file_path), locked(backend.home):
        folder = _managed_folder(backend, place)
        # What is gone since the last time must not pass its access list to what this deploy makes.
        for parts in _folders(place):
            forget_deleted(backend, parts)
        yield folder


def _checked_files(deployment: Deployment) -> dict[Path, BundleFile]:
    files = {}
    for name, file in deployment.files.items():
        disk.parse(f"{deployment.place.file_path}/{name}")
        files[Path(*disk.parse(f"/{name}"))] = file
    if clash := files.keys() & {Path(), *(parent for name in files for parent in name.parents)}:
        raise InvalidParameterError(f"'{min(clash)}' cannot be both a file and a folder.")
    return files


def _save(connection: Connection, backend: Backend, deployment: Deployment) -> Outcome:
    """All that a deploy writes to the store, but for the catalog."""
    access.own_principal(connection, backend.caller)
    lists = (deployment.folder_access_list, *(job.access_list for job in deployment.jobs.values()))
    if any(
        "permission_level" not in entry for entries in (*lists, *deployment.secret_scopes.values()) for entry in entries
    ):
        raise InvalidParameterError("Missing required field: access_list.permission_level")
    saved = save_jobs(connection, backend, _identity(deployment.place.root_path), deployment.jobs)
    for name, entries in deployment.secret_scopes.items():
        if action := ensure_scope(connection, backend.caller, name, entries):
            saved.changes.append(Change(action, "secret_scope", name))
    levels = access.levels_in(connection, Guarded.WORKSPACE_OBJECT, deployment.folder_access_list)
    folders = _folders(deployment.place)
    for parts in folders if levels else ():
        if parts == folders[0] or parts[: len(folders[0])] != folders[0]:
            object_id = workspace_objects.ensure_id(connection, workspace_tree.key(parts))
            if permissions.access_list(connection, Guarded.WORKSPACE_OBJECT, object_id) != levels:
                permissions.replace(connection, Guarded.WORKSPACE_OBJECT, object_id, levels)
                saved.changes.append(Change("updated", "permissions", disk.spelled(("Workspace", *parts))))
    return saved


def _missing_from_catalog(connection: Connection, deployment: Deployment) -> list[tuple[Kind, str]]:
    names = dict.fromkeys((kind, name) for kind, name, _ in declared(deployment))
    return [each for each in names if not securables.find(connection, *each)]


def _new_libraries(backend: Backend, deployment: Deployment, coming: list[tuple[Kind, str]]) -> dict[str, BundleFile]:
    check_names(deployment.libraries)
    path = deployment.place.artifact_path
    if not deployment.libraries or ("volume", ".".join(disk.parse(path)[1:4]).lower()) in coming:
        return deployment.libraries
    folder = library_folder(backend, path)
    return {name: file for name, file in deployment.libraries.items() if not libraries.holds(folder, name, file)}


def _remove_libraries(backend: Backend, artifact_path: str) -> None:
    """The jobs are gone by now, so a folder that is gone too, or is another's, is no reason to fail."""
    with suppress(HeadraceError, OSError):
        folder = library_folder(backend, artifact_path)
        remove_unused(backend, folder, set(), at_once=True)
        folder.rmdir()
        folder.parent.rmdir()
