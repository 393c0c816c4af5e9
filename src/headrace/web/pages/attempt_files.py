"""What an attempt's page fetches: windows of the log, downloads, and a notebook's figures and HTML."""

from base64 import b64decode
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import JSONResponse, StreamingResponse

from headrace.api.reading import Acting, Number
from headrace.model.errors import NotFoundError
from headrace.model.limits import MIB
from headrace.service import log_reading, runs
from headrace.service.notebook_runs import IMAGE_TYPES, recorded_output
from headrace.service.outputs import stored_output
from headrace.web.rendering import router

routes = router("/runs/attempts/{attempt_id}")

# No scripts either: one could leave for another site, with the output, from a tab that opened this directly.
_SANDBOX = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "font-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'",
    "X-DNS-Prefetch-Control": "off",
}
_HTML_START = "<!DOCTYPE html><style>html { font: 14px/1.5 system-ui, sans-serif; background: Canvas }</style>"
_Offset = Annotated[int | None, Query(ge=0)]


@routes.get("/log")
def log_window(backend: Acting, attempt_id: Number, start: _Offset = None, end: _Offset = None) -> Response:
    """From `start`, up to `end`, or else the last."""
    attempt = runs.find_attempt(backend, attempt_id)
    with log_reading.open_log(backend, attempt) as log:
        window = log_reading.window_until(log, end) if start is None else log_reading.window_from(log, start)
    return JSONResponse(asdict(window) | {"final": attempt.status.final})


@routes.get("/log/match")
def log_match(
    backend: Acting,
    attempt_id: Number,
    text: Annotated[str, Query(min_length=1, max_length=500)],
    position: _Offset = None,
    backwards: bool = False,
) -> Response:
    attempt = runs.find_attempt(backend, attempt_id)
    with log_reading.open_log(backend, attempt) as log:
        found = log_reading.window_at_match(log, text, position or 0, backwards=backwards)
    return JSONResponse(asdict(found[0]) | {"match": found[1], "final": attempt.status.final} if found else {})


@routes.get("/log/download")
def log_download(backend: Acting, attempt_id: Number) -> Response:
    attempt = runs.find_attempt(backend, attempt_id)

    def chunks() -> Iterator[bytes]:
        with log_reading.open_log(backend, attempt) as log:
            while chunk := log.read(MIB):
                yield chunk

    return StreamingResponse(chunks(), media_type="text/plain", headers=_saved_as(f"task-run-{attempt_id}.log"))


@routes.get("/exit-value")
def exit_value(backend: Acting, attempt_id: Number) -> Response:
    stored = stored_output(backend, runs.find_attempt(backend, attempt_id))
    if "result" not in stored:
        raise NotFoundError(f"Task run {attempt_id} has no exit value.")
    return Response(stored["result"], media_type="text/plain", headers=_saved_as(f"task-run-{attempt_id}.txt"))


@routes.get("/outputs/{address}")
def output(backend: Acting, attempt_id: Number, address: Number) -> Response:
    record = recorded_output(backend, attempt_id, address)
    if record["kind"] == "html":
        return Response(_HTML_START + record["shown"]["text"], media_type="text/html", headers=_SANDBOX)
    if record["kind"] not in IMAGE_TYPES:
        raise NotFoundError("That output is neither an image nor HTML.")
    try:
        image = b64decode(record["base64"]) if "base64" in record else record["shown"]["text"]
    except ValueError:
        raise NotFoundError("What the notebook gave as an image is not one.") from None
    return Response(image, media_type=IMAGE_TYPES[record["kind"]], headers=_SANDBOX)


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
