"""Tells each attempt where its Spark is. The address may hold a token, so it is added last and never stored."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from headrace.executors.base import Executor
from headrace.model.work import Launch, Outcome


class WithRemoteSpark:
    def __init__(self, inner: Executor, addresses: Mapping[str, str]) -> None:
        self._inner = inner
        self._addresses = addresses

    def attach(self, report: Callable[[Outcome], None]) -> None:
        self._inner.attach(report)

    def start(self, launch: Launch, *, resumed: bool) -> None:
        address = next((self._addresses[name] for name in launch.compute if name in self._addresses), "")
        self._inner.start(replace(launch, spark_connect=address) if address else launch, resumed=resumed)

    def stop(self, attempt_id: int) -> None:
        self._inner.stop(attempt_id)

    def release(self, attempt_id: int) -> None:
        self._inner.release(attempt_id)
