"""The plans of stored settings. A snapshot is named by its content, so its plan can be kept. Nobody may change one."""

from collections import OrderedDict
from threading import Lock

from sqlalchemy import Connection

from headrace.model.plan import JobPlan, plan_job
from headrace.store import jobs

_KEPT = 64
_plans: OrderedDict[str, JobPlan] = OrderedDict()
_lock = Lock()


def plan_of(connection: Connection, snapshot: str) -> JobPlan:
    plan = _plans.get(snapshot) or plan_job(jobs.load_snapshot(connection, snapshot))
    with _lock:
        _plans[snapshot] = plan
        _plans.move_to_end(snapshot)
        if len(_plans) > _KEPT:
            _plans.popitem(last=False)
    return plan
