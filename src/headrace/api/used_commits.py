"""What a task asks before it checks out its job's repository."""

from typing import Annotated

from fastapi import Body, Request

from headrace.api.door import token_of
from headrace.api.reading import Acting, router
from headrace.model.json import Json, without_none
from headrace.service import used_commits
from headrace.service.authentication import run_of_token

routes = router("/headrace/v1", "Headrace's own")


@routes.get("/used-commit")
def used_commit(backend: Acting, request: Request) -> Json:
    return without_none({"commit": used_commits.used_commit(backend, run_of_token(backend, token_of(request)))})


@routes.put("/used-commit")
def propose_commit(
    backend: Acting, request: Request, commit: Annotated[str, Body(embed=True, pattern="^[0-9a-f]{40,64}$")]
) -> Json:
    return {"commit": used_commits.propose_commit(backend, run_of_token(backend, token_of(request)), commit)}
