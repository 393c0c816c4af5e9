"""Repairing a run: the dialog, its preview, and the repair itself."""

from fastapi import Request, Response
from pydantic import Field

from headrace.api.reading import Acting, Number
from headrace.engine.commands import RepairRun
from headrace.model.errors import InvalidParameterError, InvalidStateError
from headrace.model.json import Json
from headrace.model.plan import JobPlan
from headrace.service import repairs, runs
from headrace.service.backend import Backend
from headrace.service.history import RunHistory
from headrace.web.parameter_form import Parameters
from headrace.web.rendering import html, render, router
from headrace.web.words import run_url

routes = router("/runs/{run_id}/repair")


class Choice(Parameters):
    latest_repair_id: Number = 0
    tasks: list[str] = Field(default_factory=list)
    dependents: bool = True


@routes.get("")
def dialog(backend: Acting, request: Request, run_id: Number) -> Response:
    history, plan = _load(backend, run_id)
    failed = _unsuccessful(history)
    first = _command(history, plan, Choice(tasks=failed)) if failed else None
    return render(
        request,
        "repair.html",
        run=history.run,
        history=history,
        parameters=_parameters(history, plan),
        preview=first and repairs.preview(history, plan, first),
    )


@routes.post("/preview")
def preview(backend: Acting, request: Request, run_id: Number, body: Choice) -> Json:
    """A form that is half filled in is no failed request."""
    try:
        history, plan = _load(backend, run_id)
        found = repairs.preview(history, plan, _command(history, plan, body)) if body.tasks else None
    except (InvalidParameterError, InvalidStateError) as error:
        return {"message": str(error)}
    return {"html": html(request, "repair_preview.html", history=history, preview=found)}


@routes.post("")
def repair(backend: Acting, run_id: Number, body: Choice) -> Json:
    history, plan = _load(backend, run_id)
    if body.latest_repair_id != (history.run.latest_repair_id or 0):
        raise InvalidStateError("Someone has repaired this run meanwhile. Close this, and look at their repair first.")
    runs.repair_run(backend, _command(history, plan, body))
    return {"go": run_url(history.run)}


def _load(backend: Backend, run_id: int) -> tuple[RunHistory, JobPlan]:
    history = runs.history_of(backend, run_id)
    if not history.run.status.final:
        raise InvalidStateError(f"Run {run_id} is in progress. Someone may have repaired it meanwhile.")
    if not history.attempts:
        raise InvalidStateError(f"Run {run_id} was skipped, so there is nothing to repair.")
    return history, repairs.plan_for_repair(backend, history)


def _unsuccessful(history: RunHistory) -> list[str]:
    return [key for key, attempt in history.latest.items() if attempt.status.unsuccessful]


def _parameters(history: RunHistory, plan: JobPlan) -> dict[str, str]:
    """What a repair takes if it is given nothing."""
    return {**plan.defaults, **history.run.rounds[0].overrides.get("job_parameters", {})}


def _command(history: RunHistory, plan: JobPlan, choice: Choice) -> RepairRun:
    if not choice.tasks:
        raise InvalidParameterError("Choose at least one task.")
    # Naming a task would run it even if it has been disabled since.
    all_failed = set(choice.tasks) == set(_unsuccessful(history))
    return RepairRun(
        history.run.run_id,
        latest_repair_id=choice.latest_repair_id,
        tasks=[] if all_failed else choice.tasks,
        all_failed=all_failed,
        dependents=choice.dependents,
        overrides={"job_parameters": choice.overrides(_parameters(history, plan))},
    )
