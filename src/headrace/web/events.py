"""The stream of server-sent events that keeps a page live."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from headrace.api.reading import Acting
from headrace.service import job_access, runs
from headrace.web.changes import Changes
from headrace.web.rendering import router

routes = router()

_EVENT = "data: changed\n\n"
_MERGE_SECONDS = 0.02
# Also covers what no run changes, such as a job's settings, and keeps a proxy from closing the stream.
_QUIET_SECONDS = 15


@routes.get("/events")
def follow(
    backend: Acting,
    request: Request,
    topic: Annotated[str, Query(pattern=r"^(runs|(run|job):[0-9]{1,15})$")],
    seen: int = 0,
) -> Response:
    """`seen` is from the page, and says what it already shows."""
    kind, _, number = topic.partition(":")
    if kind == "run":
        runs.find_run(backend, int(number))
    elif kind == "job":
        job_access.get_permissions(backend, int(number))
    # The header keeps nginx from holding events back.
    stream = _stream(request.app.state.changes, topic, seen)
    return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


async def _stream(changes: Changes, topic: str, seen: int) -> AsyncIterator[str]:
    with changes.following(topic) as changed:
        yield "retry: 1000\n\n"
        if seen != changes.latest:
            changed.set()
        while not changes.closed:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _QUIET_SECONDS)
            changed.clear()
            yield _EVENT
            await asyncio.sleep(_MERGE_SECONDS)
