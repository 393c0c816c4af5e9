"""An attempt's first step: to undo what the unsuccessful ones before it committed, or else to warn of it."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from itertools import islice

from headrace.model.json import Json
from headrace.model.work import Program
from headrace.runtime import spark, touches
from headrace.runtime.context import TaskContext

_EARLIER = "/headrace/v1/earlier-touches"
_SHOWN_NOTES = 20


def begin(context: TaskContext, facts: Json) -> None:
    """Each process of an attempt calls this before any of the user's code."""
    launch, endpoint = context.launch, context.endpoint
    touches.attribution.update(workspace=str(launch.workspace_id), attempt=str(launch.attempt_id))
    if "depth" not in launch.settings and "looked_back" not in facts and (launch.rolls_back or launch.is_repeat):
        _look_back(context)
        context.report(looked_back=True)
    # Only now, so that the rollback itself is never taken for the attempt's work.
    if launch.program != Program.STATEMENT:
        touches.recorder = touches.Recorder(
            context.paths.home, lambda touch: endpoint.call("PUT", "/headrace/v1/touches", body=asdict(touch))
        )


def _look_back(context: TaskContext) -> None:
    launch, endpoint = context.launch, context.endpoint
    if launch.spark_connect:
        if launch.rolls_back:
            _tell(context, ["Warning: headrace.rollback does not cover this task, which uses a remote Spark cluster."])
        return
    if not launch.is_repeat or not (found := endpoint.call("GET", _EARLIER)["attempts"]):
        return
    from headrace.runtime.spark import rollback

    if launch.rolls_back:
        _tell(context, rollback.undo(spark.session(), rollback.Attempts.of(found)))
        endpoint.call("DELETE", _EARLIER)
    else:
        # The user's code may count on being the one to start Spark, and logs on the disk can be read without it.
        _tell(context, rollback.warnings(spark.lazy_session(), context.paths.home, rollback.Attempts.of(found[-1:])))


def _tell(context: TaskContext, notes: Iterable[str]) -> None:
    """Each as it comes, since the process may not live to the last."""
    told: list[str] = []
    for note in notes:
        print(note, file=sys.stderr, flush=True)
        told.append(note)
        more = [f"The log has {len(told) - _SHOWN_NOTES} more like these."] if len(told) > _SHOWN_NOTES else []
        context.report(output={"notes": [*islice(told, _SHOWN_NOTES), *more]})
