"""Picking and uploading the file that a task runs."""

from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool

from headrace.api.reading import Acting, read_bytes
from headrace.model import limits
from headrace.model.json import Json
from headrace.service import task_files, workspace
from headrace.web.rendering import render, router

routes = router()

_ADDRESS = "/jobs/new/files"
_PAGE = 200


@routes.get(_ADDRESS)
def browse(
    backend: Acting, request: Request, notebook: bool, folder: str = "", start: Annotated[int, Query(ge=0)] = 0
) -> Response:
    place = PurePosixPath(folder or task_files.own_folder(backend))
    wanted = ("DIRECTORY", "NOTEBOOK" if notebook else "FILE")
    entries = [each for each in workspace.list_folder(backend, str(place)) if each["object_type"] in wanted]
    entries.sort(key=lambda each: (each["object_type"] != "DIRECTORY", each["path"].casefold()))

    def address(path: object, first: int = 0) -> str:
        return f"{_ADDRESS}?{urlencode({'notebook': notebook, 'folder': path, 'start': first})}"

    return render(
        request,
        "editor_files.html",
        noun="notebook" if notebook else "file",
        trail=[*reversed(place.parents[:-1]), place],
        entries=entries[start : start + _PAGE],
        address=address,
        previous=start and address(place, max(0, start - _PAGE)),
        following=len(entries) > start + _PAGE and address(place, start + _PAGE),
    )


@routes.post(_ADDRESS)
async def upload(backend: Acting, request: Request, name: str, notebook: bool, overwrite: bool = False) -> Json:
    """The body is the file."""
    content = await read_bytes(request, limits.IMPORT_BYTES)
    path = await run_in_threadpool(task_files.upload, backend, name, content, notebook=notebook, overwrite=overwrite)
    return {"path": path}
