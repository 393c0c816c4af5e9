"""Catalogs, schemas and tables. A name travels in the query, where no character of it can be taken for a path's."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Query, Request, Response

from headrace.api.reading import Acting, Body, Number
from headrace.lakehouse.names import LEVELS
from headrace.model.json import Json
from headrace.model.system_tables import is_system
from headrace.service import statements, unity_catalog
from headrace.service.backend import Backend
from headrace.store.securables import Kind
from headrace.web.rendering import html, render, router

routes = router("/catalog")

PAGE = 100
_PREVIEW_ROWS, _PREVIEW_BYTES = 50, 1_000_000

Creatable = Literal["schema", "volume"]


class New(Body):
    parent: str
    name: str
    comment: str = ""


class Named(Body):
    name: str


def address(kind: Kind, full_name: str) -> str:
    if kind == "volume":
        return folder_address(f"/Volumes/{full_name.replace('.', '/')}")
    return f"/catalog/{kind}?{urlencode({'name': full_name})}"


def folder_address(path: str) -> str:
    return f"/catalog/files?{urlencode({'path': path}, safe='/')}"


def trail_to(kind: Kind, full_name: str) -> list[tuple[str, str]]:
    """The pages above an object's own."""
    names = full_name.split(".")
    above = enumerate(LEVELS[kind][:-1])
    return [("Catalog", "/catalog"), *((names[at], address(level, ".".join(names[: at + 1]))) for at, level in above)]


@routes.get("")
def show_catalogs(backend: Acting, request: Request, after: Annotated[str, Query(alias="catalog")] = "") -> Response:
    lists = [_children(backend, "catalog", "", after)]
    return render(request, "catalog.html", entry=None, trail=[], lists=lists, creates=None)


@routes.get("/catalog")
def show_catalog(
    backend: Acting, request: Request, name: str, after: Annotated[str, Query(alias="schema")] = ""
) -> Response:
    return _container(backend, request, "catalog", name, {"schema": after}, creates="schema")


@routes.get("/schema")
def show_schema(backend: Acting, request: Request, name: str, table: str = "", volume: str = "") -> Response:
    """`table` and `volume` are the names after which the two lists start."""
    return _container(backend, request, "schema", name, {"table": table, "volume": volume}, creates="volume")


@routes.get("/new/{kind}")
def ask_for_name(request: Request, kind: Creatable, parent: str) -> Response:
    return render(request, "catalog_new.html", kind=kind, parent=parent, action=f"/catalog/new/{kind}")


@routes.post("/new/{kind}")
def create(backend: Acting, kind: Creatable, body: New) -> Json:
    parents = {f"{level}_name": name for level, name in zip(LEVELS[kind][:-1], body.parent.split("."), strict=False)}
    comment = {"comment": body.comment} if body.comment else {}
    made = unity_catalog.create(backend, kind, parents | {"name": body.name.strip()} | comment, by_task=False)
    return {"go": address(kind, made["full_name"])}


@routes.get("/table")
def show_table(backend: Acting, request: Request, name: str) -> Response:
    entry = unity_catalog.get(backend, "table", name, columns=True)
    return render(request, "catalog_table.html", entry=entry, trail=trail_to("table", entry["full_name"]))


@routes.post("/previews")
def start_preview(backend: Acting, body: Named) -> Json:
    name = unity_catalog.get(backend, "table", body.name, columns=False)["full_name"]
    # No name in the catalog holds a backtick or a period. The row more tells whether the table goes on.
    query = f"SELECT * FROM `{name.replace('.', '`.`')}` LIMIT {_PREVIEW_ROWS + 1}"
    run_id = statements.execute_statement(backend, query, {"row_limit": _PREVIEW_ROWS, "byte_limit": _PREVIEW_BYTES})
    return {"url": f"/catalog/previews/{run_id}"}


@routes.post("/previews/{run_id}")
def take_preview(backend: Acting, request: Request, run_id: Number) -> Json:
    """Empty until the query has ended."""
    if not statements.result_of(backend, run_id).state.final:
        return {}
    result = statements.take_result(backend, run_id)
    columns = (result.table or {}).get("schema")
    return {
        "rows": html(request, "catalog_preview.html", result=result),
        "columns": html(request, "catalog_columns.html", columns=columns),
    }


@routes.post("/previews/{run_id}/cancel")
def cancel_preview(backend: Acting, run_id: Number) -> Json:
    statements.cancel_statement(backend, run_id)
    return {}


def _container(
    backend: Backend, request: Request, kind: Kind, name: str, after: dict[Kind, str], *, creates: Creatable
) -> Response:
    entry = unity_catalog.get(backend, kind, name, columns=False)
    name = entry["full_name"]
    read_only = is_system(name)
    lists = [_children(backend, each, name, after[each]) for each in after if not (read_only and each == "volume")]
    trail = trail_to(kind, name)
    return render(request, "catalog.html", entry=entry, trail=trail, lists=lists, creates=not read_only and creates)


def _children(backend: Backend, kind: Kind, parent: str, after: str) -> Json:
    found, goes_on = unity_catalog.page(backend, kind, parent, after=after, size=PAGE, columns=False)
    rows = [each | {"url": address(kind, each["full_name"])} for each in found]
    return {"kind": kind, "rows": rows, "after": after, "last": goes_on and found[-1]["full_name"]}
