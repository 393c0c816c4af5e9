"""Starting a job's runs: now, with other parameters or some of its tasks, or as a backfill."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from fastapi import Request, Response
from pydantic import Field

from headrace.api.reading import Acting, Number
from headrace.model.errors import InvalidParameterError
from headrace.model.json import Json
from headrace.rules.backfill import plan_backfill, time_words
from headrace.service import backfills, runs
from headrace.service.job_view import JobView, job_view
from headrace.web.parameter_form import Parameters
from headrace.web.rendering import html, render, router
from headrace.web.words import counted

routes = router("/jobs/{job_id}")


class NewRun(Parameters):
    only: list[str] = Field(default_factory=list)
    upstream: bool = False
    downstream: bool = False


class NewBackfill(Parameters):
    start_time: str
    end_time: str
    every: str


@routes.get("/run")
def ask_how_to_run(backend: Acting, request: Request, job_id: Number) -> Response:
    return render(request, "job_run_dialog.html", job=job_view(backend, job_id))


@routes.post("/run")
def run_now(backend: Acting, job_id: Number, body: NewRun) -> Json:
    overrides = {"job_parameters": body.overrides(job_view(backend, job_id).plan.defaults)}
    only = [f"{'+' * body.upstream}{key}{'+' * body.downstream}" for key in body.only]
    return {"go": f"/jobs/{job_id}/runs/{runs.start_run(backend, job_id, overrides=overrides, only=only)}"}


@routes.get("/backfill")
def ask_what_to_backfill(backend: Acting, request: Request, job_id: Number) -> Response:
    job, today = job_view(backend, job_id), datetime.fromtimestamp(backend.clock() / 1000, UTC).date()
    order = NewBackfill(start_time=str(today - timedelta(days=1)), end_time=str(today), every="1d")
    with suppress(InvalidParameterError):
        every = plan_backfill(job.plan.settings, order.start_time, order.end_time, None, {}).every
        order = order.model_copy(update={"every": every})
    return render(request, "job_backfill_dialog.html", job=job, order=order, **_preview(job, order))


@routes.post("/backfill/preview")
def preview_backfill(backend: Acting, request: Request, job_id: Number, body: NewBackfill) -> Json:
    return {"html": html(request, "job_backfill_preview.html", **_preview(job_view(backend, job_id), body))}


@routes.post("/backfill")
def backfill(backend: Acting, job_id: Number, body: NewBackfill) -> Json:
    overrides = body.overrides(job_view(backend, job_id).plan.defaults)
    order = backfills.Order(body.start_time, body.end_time, overrides, body.every)
    started = backfills.start_backfill(backend, job_id, order)
    return {"notice": " ".join([f"The backfill has {counted(len(started.runs), 'run')}.", *started.warnings])}


def _preview(job: JobView, order: NewBackfill) -> Json:
    """A range that is half typed is no failed request."""
    try:
        overrides = order.overrides(job.plan.defaults)
        plan = plan_backfill(job.plan.settings, order.start_time, order.end_time, order.every, overrides)
    except InvalidParameterError as error:
        return {"problem": str(error)}
    return {"problem": "", "backfill": plan, "time_words": time_words}
