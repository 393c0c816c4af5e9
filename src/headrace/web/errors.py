"""A refusal is a page for a browser that navigates, and the API's JSON for a script."""

from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from headrace.api.errors import CUT_SHORT, FAILED_TO_ANSWER, error_reply, invalid_request
from headrace.model.errors import HeadraceError, MalformedRequestError, NotFoundError, UnauthenticatedError
from headrace.web.rendering import render

_TITLES = {400: "That cannot be done", 403: "You may not see this", 404: "Not found"}


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(HeadraceError)
    async def refused(request: Request, error: HeadraceError) -> Response:
        return refusal(request, error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        in_path = any(cause["loc"][0] == "path" for cause in error.errors())
        return refusal(request, _no_page(request) if in_path else invalid_request(error))

    @app.exception_handler(HTTPException)
    async def unknown(request: Request, error: HTTPException) -> Response:
        return refusal(request, MalformedRequestError(error.detail) if error.status_code == 400 else _no_page(request))

    @app.exception_handler(ClientDisconnect)
    async def cut_short(request: Request, _error: ClientDisconnect) -> Response:
        return refusal(request, MalformedRequestError(CUT_SHORT))

    @app.exception_handler(Exception)
    async def failed(request: Request, _error: Exception) -> Response:
        return refusal(request, HeadraceError(FAILED_TO_ANSWER))


def navigates(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def refusal(request: Request, error: HeadraceError) -> Response:
    if not navigates(request):
        return error_reply(error)
    if isinstance(error, UnauthenticatedError):
        wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
    title = _TITLES.get(error.http_status, "Something went wrong")
    return render(request, "error.html", status_code=error.http_status, title=title, message=str(error))


def _no_page(request: Request) -> HeadraceError:
    return NotFoundError(f"There is no page at {request.url.path}.")
