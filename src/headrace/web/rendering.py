"""From a template to a reply. Every value is escaped, and nothing is ever marked as safe."""

from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from zlib import crc32

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from headrace.api import reading
from headrace.web import words

STATIC_FOLDER = Path(__file__).with_name("static")
# The address changes with the files, so that a browser can keep them for ever.
_STAMP = crc32(b"".join(file.read_bytes() for file in sorted(STATIC_FOLDER.rglob("*.*"))))
STATIC_URL = f"/static/{_STAMP:08x}"

_templates = Environment(
    loader=PackageLoader("headrace.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(words.FILTERS)
_templates.globals["static"] = STATIC_URL
# For a macro whose output depends on its arguments alone. Most of a live graph is as it was a moment ago.
_templates.globals["cached"] = lru_cache(8_192)(lambda macro, *arguments: macro(*arguments))


def router(prefix: str = "") -> APIRouter:
    """Its routes read JSON as the API's do, within the same limits."""
    return reading.router(prefix, "Pages")


def html(request: Request, template: str, /, **values: Any) -> str:
    backend = request.state.backend

    def here(**changes: object) -> str:
        """This page's address, with other values in its query. None takes one out."""
        query = {name: value for name, value in {**request.query_params, **changes}.items() if value is not None}
        return f"{request.url.path}?{urlencode(query)}".removesuffix("?")

    text = _templates.get_template(template).render(
        values,
        viewer=backend.caller,
        now=backend.clock(),
        csrf=getattr(request.state, "csrf", ""),
        seen=getattr(request.state, "seen", 0),
        theme=request.cookies.get("headrace_theme", ""),
        without_server=backend.without_server,
        here=here,
    )
    # A task can put half of a surrogate pair into anything that it reports.
    return text.encode(errors="replace").decode()


def render(request: Request, template: str, /, *, status_code: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(html(request, template, **values), status_code)
