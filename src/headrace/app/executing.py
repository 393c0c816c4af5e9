"""Gives a new leader its executor, and finds the attempts that earlier leaders started elsewhere."""

from contextlib import ExitStack, closing
from functools import partial
from importlib.util import find_spec

from headrace.app.settings import Settings
from headrace.executors.base import Executor
from headrace.executors.local.executor import LocalExecutor
from headrace.executors.local.spool import Spool
from headrace.executors.ray.places import RAY
from headrace.executors.remote_spark import WithRemoteSpark
from headrace.executors.routing import OutOfReach, Router
from headrace.model.errors import InvalidParameterError
from headrace.model.home import Home
from headrace.model.work import Leader
from headrace.service.authentication import attempt_token
from headrace.store import placements
from headrace.store.database import Database, Lead


def check_ray(settings: Settings) -> None:
    if settings.ray and not find_spec("ray"):
        raise InvalidParameterError("--ray needs Ray. Install `headrace[ray]`.")


def open_executor(home: Home, lead: Lead, settings: Settings, node_url: str | None, stack: ExitStack) -> Executor:
    """Only a server has a `node_url`, so only a server uses Ray."""
    workspace, own = lead.database.workspace, Spool(home).name()
    token_for = partial(attempt_token, workspace)
    uses_ray = bool(settings.ray and node_url)
    places = _take_over_places(lead.database, RAY if uses_ray else own, own)
    local = stack.enter_context(closing(LocalExecutor(home, token_for, Leader(lead.epoch), settings.mounts)))
    usual: Executor = local
    if settings.ray and node_url:
        from headrace.executors.ray.executor import RayExecutor
        from headrace.executors.ray.terms import Terms

        terms = Terms(
            settings.ray,
            workspace.workspace_id,
            lead.epoch,
            node_url,
            str(home.shared),
            settings.mounts,
            settings.node_timeout_seconds,
        )
        on_ray = {attempt_id: place for attempt_id, place in places.items() if place.startswith(f"{RAY}/")}
        places = {attempt_id: place for attempt_id, place in places.items() if attempt_id not in on_ray}
        ray = RayExecutor(home, lead.database, token_for, terms, settings.ray_resources, on_ray)
        usual = stack.enter_context(closing(ray))
    out_of_reach: Executor = OutOfReach()
    elsewhere = {attempt_id: local if place == own else out_of_reach for attempt_id, place in places.items()}
    return WithRemoteSpark(Router(usual, elsewhere, lead.confirm), settings.spark_connect)


def _take_over_places(database: Database, usual: str, own: str) -> dict[int, str]:
    with database.write() as connection:
        if (before := placements.usual_place(connection)) != usual:
            # On Ray, an attempt with no placement was never sent. With no place at all, there has been only this home.
            if before != RAY:
                placements.place_the_rest(connection, before or own)
            placements.set_usual_place(connection, usual)
        return placements.of_running(connection)
