"""What belongs to the server as a whole: its health, and its description for clients."""

from fastapi import Request, Response

from headrace.api.reading import Acting, router
from headrace.model.json import Json

routes = router("", "Server")


@routes.get("/healthz")
def health(backend: Acting, request: Request, response: Response) -> Json:
    with backend.database.read():
        response.headers["X-Headrace-Role"] = "leader" if request.app.state.is_leading() else "follower"
    return {"status": "ok"}


@routes.get("/.well-known/databricks-config")
async def describe_host(backend: Acting, request: Request) -> Json:
    return {"workspace_id": str(backend.database.workspace.workspace_id), "oidc_endpoint": f"{request.base_url}oidc"}
