"""What is stored about jobs and runs. Times are epoch milliseconds, and 0 means "not yet"."""

from dataclasses import dataclass, field
from enum import StrEnum

from headrace.model.json import Json
from headrace.model.states import Status


class Trigger(StrEnum):
    ONE_TIME = "ONE_TIME"
    RUN_JOB_TASK = "RUN_JOB_TASK"
    PERIODIC = "PERIODIC"
    FILE_ARRIVAL = "FILE_ARRIVAL"
    TABLE = "TABLE"
    MODEL = "MODEL"
    JOB_COMPLETION = "JOB_COMPLETION"
    CONTINUOUS = "CONTINUOUS"
    CONTINUOUS_RESTART = "CONTINUOUS_RESTART"


class RunType(StrEnum):
    JOB_RUN = "JOB_RUN"
    # Of settings that came with the request. It has a job id, for its access list, but no saved job.
    SUBMIT_RUN = "SUBMIT_RUN"
    # One SQL statement. It runs like any task, but belongs to no job and is in no list of runs.
    STATEMENT = "STATEMENT"


@dataclass(frozen=True, slots=True)
class Workspace:
    workspace_id: int
    signing_key: str


@dataclass(frozen=True, slots=True)
class Job:
    job_id: int
    name: str
    snapshot: str
    """The digest under which its current settings are stored."""
    creator: str
    run_as: str
    """The principal that its settings name, or else its owner."""
    created_time: int
    local: bool
    """Saved by `headrace run`: it never triggers or notifies."""


@dataclass(slots=True)
class Round:
    """The original execution of a run (number 0), or one repair of it."""

    number: int
    round_id: int
    """The API's repair id; for the original, the run's id."""
    snapshot: str
    overrides: Json
    """`job_parameters` and the legacy `*_params`, as they were given."""
    start_time: int
    status: Status
    admitted_time: int = 0
    """When it left the queue."""
    end_time: int = 0
    parameters: dict[str, str] = field(default_factory=dict)
    """The job parameters in effect, with their references resolved."""


@dataclass(slots=True)
class Run:
    run_id: int
    job_id: int | None
    name: str
    run_type: RunType
    creator: str
    run_as: str
    """Whose rights its tasks have."""
    local: bool
    rounds: list[Round]
    trigger: Trigger = Trigger.ONE_TIME
    only: list[str] = field(default_factory=list)
    serverless_retry: bool = False
    skip_unsupported: bool = False
    failing: list[str] = field(default_factory=list)
    """The tasks that fail on purpose, until a repair."""
    origin: Json | None = None
    """How to load again the bundle that it came from."""
    cause: Json | None = None
    """Of a run that a trigger started, its `trigger_id`, the `time` and what changed. Of a backfill's, its interval."""
    parent_attempt_id: int | None = None
    """The Run Job attempt that started it."""
    calling_jobs: list[int | None] = field(default_factory=list)
    """The jobs whose Run Job tasks led to it, outermost first."""

    @property
    def current(self) -> Round:
        return self.rounds[-1]

    @property
    def status(self) -> Status:
        return self.current.status

    @property
    def latest_repair_id(self) -> int | None:
        return self.current.round_id if self.current.number else None

    @property
    def start_time(self) -> int:
        return self.rounds[0].start_time

    @property
    def first_admitted_time(self) -> int:
        return next((each.admitted_time for each in self.rounds if each.admitted_time), 0)

    @property
    def end_time(self) -> int:
        return self.current.end_time


@dataclass(slots=True)
class Attempt:
    """One execution of a task, or of one iteration of a For each. The API calls it a task run."""

    attempt_id: int
    run_id: int
    task_key: str
    round: int
    number: int
    """From 0, counting retries and repairs."""
    first_attempt_id: int
    status: Status
    retry: int = 0
    """From 0 in each round."""
    loop_attempt_id: int | None = None
    """For an iteration, the attempt of its For each."""
    iteration: int | None = None
    input: str | None = None
    """For an iteration, its element as JSON."""
    ready_time: int = 0
    """When it could start if a slot were free; for a retry that waits, a time to come."""
    start_time: int = 0
    setup_ms: int = 0
    end_time: int = 0
    resolved: Json | None = None
    """The task's parameters with references resolved and job parameters pushed down."""
    branch: str | None = None
    """The answer of an If/else."""
    child_run_id: int | None = None
    values: Json | None = None
    """The task values that it set."""
    table: Json | None = None
    """The result of a SQL task: `columns`, `rows` and `truncated`."""
    used_spark: bool = False
