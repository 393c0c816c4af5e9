"""What can be asked of the engine. Commands are plain JSON values, so that they can wait in the inbox."""

from dataclasses import asdict, dataclass, field
from typing import TypeAlias, get_args

from headrace.model.json import Json
from headrace.model.records import RunType, Trigger


@dataclass(frozen=True)
class StartRun:
    """Answered with the run's id."""

    job_id: int
    snapshot: str | None
    """None for the job's current settings."""
    creator: str
    local: bool
    overrides: Json = field(default_factory=dict)
    only: list[str] = field(default_factory=list)
    serverless_retry: bool = False
    origin: Json | None = None
    queue: bool | None = None
    """None leaves it to the job."""
    idempotency_token: str | None = None
    trigger: str = Trigger.ONE_TIME
    cause: Json | None = None
    skip_unsupported: bool = False
    values: dict[str, Json] = field(default_factory=dict)
    """The task values of tasks that `only` leaves out."""
    failing: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StartBackfill:
    """Starts or queues all its runs, or none. Answered with the first one's id."""

    job_id: int
    snapshot: str | None
    creator: str
    local: bool
    intervals: list[Json]
    """Oldest first: the `overrides` and the `cause` of each run."""
    serverless_retry: bool = False
    origin: Json | None = None
    skip_unsupported: bool = False


@dataclass(frozen=True)
class SubmitRun:
    """A run of settings that belong to no saved job. Answered with the run's id."""

    settings: Json
    creator: str
    run_as: str
    local: bool
    run_type: str = RunType.SUBMIT_RUN
    levels: dict[str, str] = field(default_factory=dict)
    """Its access list, by the principals' names."""
    serverless_retry: bool = False
    idempotency_token: str | None = None
    skip_unsupported: bool = False


@dataclass(frozen=True)
class RepairRun:
    """Answered with the repair's id."""

    run_id: int
    snapshot: str | None = None
    """None for the job's current settings."""
    latest_repair_id: int | None = None
    tasks: list[str] = field(default_factory=list)
    all_failed: bool = False
    dependents: bool = False
    overrides: Json = field(default_factory=dict)
    skip_unsupported: bool = False


@dataclass(frozen=True)
class Cancel:
    """Of a run or an attempt; answered with the id of the run."""

    run_id: int


@dataclass(frozen=True)
class JobChanged:
    """Says that a job's row was changed or deleted. An engine that never hears it sees the same when it loads."""

    job_id: int


Command: TypeAlias = StartRun | StartBackfill | SubmitRun | RepairRun | Cancel | JobChanged
_BY_NAME = {kind.__name__: kind for kind in get_args(Command)}


def encode(command: Command) -> Json:
    return {"name": type(command).__name__, "fields": asdict(command)}


def decode(document: Json) -> Command:
    command: Command = _BY_NAME[document["name"]](**document["fields"])
    return command
