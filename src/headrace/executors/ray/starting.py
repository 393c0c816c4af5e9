"""`headrace ray`: `ray start` in the foreground, without the parts of Ray that call cloud metadata addresses."""

import os
from importlib.util import find_spec

from headrace.executors.ray.terms import QUIET_RAY
from headrace.model.errors import InvalidParameterError

_FLAGS = ("--block", "--no-monitor", "--disable-usage-stats", "--include-log-monitor=false")
_DEFAULTS = {
    # Tasks inherit the actor's priority, which Ray would lower.
    "RAY_worker_niceness": "0",
    # Ray would kill the actor, and with it every task of the node, for one task's memory.
    "RAY_memory_monitor_refresh_ms": "0",
    # A drain waits for the actor, which never leaves, and the node would take new tasks meanwhile.
    "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


def run_ray(arguments: list[str]) -> None:
    """Exits when one of Ray's processes does, so that a supervisor can start the node again."""
    if not find_spec("ray"):
        raise InvalidParameterError("This needs Ray. Install `headrace[ray]`.")
    os.environ.update(_DEFAULTS | os.environ | QUIET_RAY)
    from unittest.mock import patch

    from ray.scripts.scripts import start

    # The head's API server asks which cloud it is on even with statistics and the dashboard off, and has no switch.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.accelerators.tpu._get_tpu_metadata", return_value=None),
    ):
        start.main([*_FLAGS, *arguments], "headrace ray")
