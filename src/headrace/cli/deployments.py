"""`headrace deploy` and `destroy`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from graphlib import TopologicalSorter
from pathlib import Path
from typing import TextIO
from uuid import uuid4

from headrace.app.connection import Connection, connect
from headrace.app.settings import Settings
from headrace.bundle.building import built
from headrace.bundle.bundle import Bundle
from headrace.bundle.resources import placeholder_id
from headrace.cli.bundles import BundleChoice
from headrace.cli.printing import counted, print_json
from headrace.lakehouse import disk
from headrace.lakehouse.uploads import describe
from headrace.model import limits
from headrace.model.deployment import BundleFile, BundleJob, Deployment, Outcome, Piece, Place
from headrace.model.errors import InvalidParameterError, InvalidStateError
from headrace.model.json import Json
from headrace.model.plan import trigger_settings
from headrace.service import deployments

_BATCH_BYTES = 4 * limits.MIB
_PIECE_OVERHEAD_BYTES = 128


def deploy_bundle(settings: Settings, choice: BundleChoice, *, as_json: bool) -> None:
    bundle = choice.load(settings)
    with connect(settings) as connection:
        outcome = deploy(settings, connection, bundle, sys.stderr if as_json else sys.stdout)
    if as_json:
        changes = [asdict(change) for change in outcome.changes]
        print_json({"root_path": bundle.root_path, "jobs": outcome.job_ids, "changes": changes})


def deploy(settings: Settings, connection: Connection, bundle: Bundle, file: TextIO) -> Outcome:
    print(f"Deploying {_named(settings, bundle)}.", file=file, flush=True)
    with built(bundle):
        outcome = _send(settings, connection, bundle)
        _print_outcome(outcome, file)
    return outcome


def _send(settings: Settings, connection: Connection, bundle: Bundle) -> Outcome:
    upload_name = uuid4().hex
    try:
        deployment = _deployment(bundle, skip=settings.home)
        # Another deploy can change files that the server had when it was last asked, so it may ask for more.
        while isinstance(answer := connection.call(deployments.deploy, deployment, upload_name), list):
            sources = {each.digest: bundle.sync_root / name for name, each in deployment.files.items()}
            sources |= {each.digest: bundle.libraries[name] for name, each in deployment.libraries.items()}
            for batch in _batches({digest: sources[digest] for digest in answer}):
                connection.call(deployments.upload, deployment.place, upload_name, batch)
    except OSError as error:
        raise InvalidStateError(f"Cannot read the bundle's files: {error}") from None
    return answer


def destroy_bundle(settings: Settings, choice: BundleChoice, *, approved: bool) -> None:
    bundle = choice.load(settings)
    place = Place(bundle.root_path, bundle.file_path, bundle.artifact_path)
    with connect(settings) as connection:
        found = connection.call(deployments.deployed, place)
        if not found.job_ids and not found.files:
            print(f"Nothing is deployed of {_named(settings, bundle)}.")
            return
        print(f"This removes {_named(settings, bundle)}:")
        for key, job_id in found.job_ids.items():
            print(f"  job {key} (id {job_id}), whose active runs are cancelled")
        print(f"  {counted(len(found.files), 'file')} in {place.file_path}")
        if kept := [
            *(f"schema {each['catalog_name']}.{each['name']}" for each in bundle.schemas),
            *(f"volume {each['catalog_name']}.{each['schema_name']}.{each['name']}" for each in bundle.volumes),
            *(f"secret scope {name}" for name in bundle.secret_scopes),
        ]:
            print(f"These stay, with their tables and data: {', '.join(kept)}.")
        if not approved:
            print("Destroy it? [y/N] ", end="", flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise InvalidStateError("Nothing was removed. Answer y, or pass --auto-approve.")
        connection.call(deployments.destroy, place, found)
    print("Destroyed.")


def _named(settings: Settings, bundle: Bundle) -> str:
    return f"{bundle.name} (target {bundle.target}) on {settings.url or settings.home}"


def _deployment(bundle: Bundle, *, skip: Path) -> Deployment:
    stand_ins = {key: int(placeholder_id("jobs", key)) for key in bundle.job_keys}
    settings = bundle.jobs(stand_ins)
    jobs = {
        key: BundleJob(stand_ins[key], settings[key], bundle.job_access_lists[key])
        for key in _upstream_first(settings, stand_ins)
    }
    return Deployment(
        Place(bundle.root_path, bundle.file_path, bundle.artifact_path),
        _described(bundle.sync_root, bundle.files(skip=skip)),
        jobs,
        bundle.folder_access_list,
        bundle.catalogs,
        bundle.schemas,
        bundle.volumes,
        {name: describe(file) for name, file in bundle.libraries.items()},
        bundle.keeps_old_libraries,
        bundle.secret_scopes,
    )


def _upstream_first(settings: Mapping[str, Json], ids: Mapping[str, int]) -> list[str]:
    """A job can be saved only after those that its triggers watch. Loading has refused any cycle."""
    keys = {str(job_id): key for key, job_id in ids.items()}
    order = TopologicalSorter[str](dict.fromkeys(settings, ()))
    for key, job in settings.items():
        watched = [each["job_id"] for body in trigger_settings(job, "job_completion") for each in body["jobs"]]
        order.add(key, *(keys[job_id] for job_id in watched if job_id in keys))
    return list(order.static_order())


def _described(root: Path, names: Iterable[Path]) -> dict[str, BundleFile]:
    files = {}
    for name in names:
        disk.parse(f"/{name}")
        if (root / name).stat().st_size > limits.WORKSPACE_FILE_BYTES:
            size = limits.WORKSPACE_FILE_BYTES // limits.MIB
            raise InvalidParameterError(f"{name} exceeds {size} MiB. Add it to 'sync.exclude', or put it in a volume.")
        files[str(name)] = describe(root / name)
    return files


def _batches(sources: Mapping[str, Path]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    for digest, source in sources.items():
        with source.open("rb") as stream:
            # An empty file is one empty piece.
            for offset in range(0, source.stat().st_size or 1, _BATCH_BYTES):
                if size >= _BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
                batch.append(Piece(digest, offset, stream.read(_BATCH_BYTES)))
                size += len(batch[-1].data) + _PIECE_OVERHEAD_BYTES
    yield batch


def _print_outcome(outcome: Outcome, file: TextIO) -> None:
    for action, count in Counter(change.action for change in outcome.changes if change.kind == "file").items():
        print(f"  {action} {counted(count, 'file')}", file=file)
    for change in outcome.changes:
        if change.kind != "file":
            has_id = change.kind == "job" and change.name in outcome.job_ids
            suffix = f" (id {outcome.job_ids[change.name]})" if has_id else ""
            print(f"  {change.action} {change.kind} {change.name}{suffix}", file=file)
    print("Deployed." if outcome.changes else "Nothing changed: it is up to date.", file=file, flush=True)
