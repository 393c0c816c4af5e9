"""What belongs to the server as a whole: its health, and its description for clients."""

from fastapi import Request

from headrace.api.reading import Acting, router
from headrace.model.json import Json

routes = router("", "Server")


@routes.get("/healthz")
async def health() -> Json:
    return {"status": "ok"}


@routes.get("/.well-known/databricks-config")
async def describe_host(backend: Acting, request: Request) -> Json:
    return {"workspace_id": str(backend.database.workspace.workspace_id), "oidc_endpoint": f"{request.base_url}oidc"}
