"""What a leader tells Ray's driver and each node."""

from dataclasses import dataclass

from headrace.model.work import PROTOCOL

QUIET_RAY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
"""For every Ray process that Headrace starts."""


@dataclass(frozen=True)
class Terms:
    address: str
    workspace_id: int
    epoch: int
    url: str
    shared: str
    mounts: bool
    node_timeout: float
    protocol: int = PROTOCOL
