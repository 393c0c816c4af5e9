"""Who may do what with a job."""

from fastapi import Request, Response

from headrace.api.reading import Acting, Body, Number
from headrace.model.access import OWNER
from headrace.model.json import Json
from headrace.service import job_grants
from headrace.service.job_view import job_view
from headrace.web.rendering import render, router

routes = router("/jobs/{job_id}/permissions")

_LEVELS = {
    "CAN_VIEW": ("Can view", "Sees the job, its runs and their output."),
    "CAN_MANAGE_RUN": ("Can manage runs", "Also starts, cancels and repairs runs."),
    "CAN_MANAGE": ("Can manage", "Also edits and deletes the job, and sets permissions."),
    OWNER: ("Owner", "Also lends runs their rights, unless the job names someone else."),
}


class Grant(Body):
    name: str
    level: str


class Revocation(Body):
    principal_id: Number


@routes.get("")
def show_permissions(backend: Acting, request: Request, job_id: Number) -> Response:
    job, grants = job_view(backend, job_id), job_grants.grants(backend, job_id)
    return render(request, "job_permissions.html", job=job, grants=grants, levels=_LEVELS)


@routes.get("/grant")
def ask_what_to_grant(backend: Acting, request: Request, job_id: Number, to: Number | None = None) -> Response:
    held = ((each.name, level) for each, level in job_grants.grants(backend, job_id).items() if each.principal_id == to)
    name, level = next(held, ("", "CAN_VIEW"))
    return render(request, "job_grant_dialog.html", job_id=job_id, name=name, held=level, levels=_LEVELS)


@routes.post("/grant")
def grant(backend: Acting, job_id: Number, body: Grant) -> Json:
    job_grants.grant(backend, job_id, body.name.strip(), body.level)
    return {}


@routes.post("/revoke")
def revoke(backend: Acting, job_id: Number, body: Revocation) -> Json:
    return {} if job_grants.revoke(backend, job_id, body.principal_id) else {"go": "/"}
