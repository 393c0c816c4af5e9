"""What a task needs for a rollback."""

from typing import Annotated

from fastapi import Body, Request

from headrace.api.door import token_of
from headrace.api.reading import Acting, router
from headrace.model.json import Json
from headrace.model.touches import Touch, Touched
from headrace.service import touches
from headrace.service.authentication import attempt_of_token

routes = router("/headrace/v1", "Headrace's own")

_Text = Annotated[str, Body(max_length=8_192, pattern=r"^[^\x00]*$")]


@routes.put("/touches")
def record_touch(
    backend: Acting,
    request: Request,
    kind: Annotated[Touched, Body()],
    location: _Text,
    name: _Text,
    version: Annotated[int, Body(ge=-1, lt=2**63)],
) -> Json:
    touches.record(backend, attempt_of_token(backend, token_of(request)), Touch(kind, location, name, version))
    return {}


@routes.get("/earlier-touches")
def earlier_touches(backend: Acting, request: Request) -> Json:
    return {"attempts": touches.earlier_attempts(backend, attempt_of_token(backend, token_of(request)))}


@routes.delete("/earlier-touches")
def forget_earlier_touches(backend: Acting, request: Request) -> Json:
    touches.forget_earlier(backend, attempt_of_token(backend, token_of(request)))
    return {}


@routes.post("/table-names")
def table_names(backend: Acting, locations: Annotated[list[str], Body(embed=True)]) -> Json:
    return {"names": touches.table_names(backend, locations)}
