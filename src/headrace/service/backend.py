"""What every use case works with."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from headrace.engine.commands import Command
from headrace.lakehouse.catalog import Catalog
from headrace.model.access import NOBODY, Caller
from headrace.model.clock import Clock
from headrace.model.home import Home
from headrace.model.limits import Quotas
from headrace.notify.message import Outlets
from headrace.store.database import Database


@dataclass(frozen=True)
class Backend:
    home: Home
    database: Database
    catalog: Catalog
    ask_engine: Callable[[Command], int]
    """Returns after the engine's commit, wherever the engine runs."""
    clock: Clock
    url: str
    serverless_retry: bool = False
    quotas: Quotas = field(default_factory=Quotas)
    caller: Caller = NOBODY
    """Each use case checks what the caller may do."""
    secret_key: str | None = field(default=None, repr=False)
    skip_unsupported: bool = False
    outlets: Outlets = field(default_factory=Outlets)
    without_server: bool = False
    """Under `headrace ui`, where no trigger fires and nothing is sent."""

    def acting_as(self, caller: Caller) -> "Backend":
        return replace(self, caller=caller)
