"""The schema. Every change to it needs a migration in `migrations/versions`, and a new `SCHEMA_VERSION`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    false,
    text,
)

SCHEMA_VERSION = "0003"

metadata = MetaData()

# Only INTEGER makes a primary key SQLite's row id, and there it has 64 bits.
_ID = BigInteger().with_variant(Integer, "sqlite")
_JSON = JSON(none_as_null=True)


def _long_text_index(name: str, *columns: str, unique: bool = False) -> list[Index]:
    """PostgreSQL's ordered indexes refuse a key above 2,704 bytes, so there it has a hash of the first column."""
    return [
        Index(name, *columns, unique=unique).ddl_if(dialect="sqlite"),
        Index(name, columns[0], postgresql_using="hash").ddl_if(dialect="postgresql"),
    ]


def _status() -> list[Column[Any] | CheckConstraint]:
    return [
        Column("life_cycle", Text, nullable=False),
        Column("result", Text),
        Column("code", Text),
        Column("message", Text, nullable=False),
        Column("start_time", BigInteger, nullable=False),
        Column("end_time", BigInteger, nullable=False),
        CheckConstraint("(result IS NULL) = (end_time = 0)", name="ends_with_a_result"),
    ]


workspace = Table(
    "workspace",
    metadata,
    Column("workspace_id", _ID, primary_key=True, autoincrement=False),
    Column("signing_key", Text, nullable=False),
    Column("last_job_id", BigInteger, nullable=False),
    # Runs, repairs and attempts share one sequence of ids, as in the API.
    Column("last_run_id", BigInteger, nullable=False),
    # See `placements.usual_place`.
    Column("place", Text),
    # The folder of the files that every machine sees, if there is more than one machine.
    Column("shared", Text),
)

# At most one row, and none in SQLite. The holder is the process id of the leader's connection.
lease = Table(
    "lease",
    metadata,
    Column("lease_id", _ID, primary_key=True, autoincrement=False),
    *(Column(name, BigInteger, nullable=False) for name in ("epoch", "expiry_time", "holder")),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("settings", _JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", _ID, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("folded_name", Text, nullable=False),
    Column("snapshot", Text, ForeignKey("snapshots.digest"), nullable=False),
    Column("creator", Text, nullable=False),
    Column("run_as", Text, nullable=False),
    Column("created_time", BigInteger, nullable=False),
    Column("local", Boolean, nullable=False),
    # For a job from a bundle: the bundle's workspace root path, and the job's key in it.
    Column("bundle_path", Text),
    Column("bundle_key", Text),
    *_long_text_index("jobs_by_bundle", "bundle_path", "bundle_key", "local", unique=True),
    *_long_text_index("jobs_by_name", "folded_name"),
    Index("jobs_by_snapshot", "snapshot"),
)

triggers = Table(
    "triggers",
    metadata,
    Column("trigger_id", _ID, primary_key=True),
    Column("job_id", BigInteger, ForeignKey("jobs.job_id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("kind", Text, nullable=False),
    Column("entry", _JSON, nullable=False),
    Column("created_time", BigInteger, nullable=False),
    Column("due_time", BigInteger),
    Column("state", _JSON, nullable=False),
    Index("triggers_by_job", "job_id"),
    Index("triggers_by_kind", "kind"),
    Index("triggers_by_due_time", "due_time"),
    sqlite_autoincrement=True,
)

# The jobs that each job completion trigger watches.
upstream_links = Table(
    "upstream_links",
    metadata,
    Column("trigger_id", BigInteger, ForeignKey("triggers.trigger_id", ondelete="CASCADE"), primary_key=True),
    Column("job_id", BigInteger, primary_key=True),
    Index("upstream_links_by_job", "job_id"),
)

PATH_HEAD_BYTES = 2_000
"""As much of a path as fits in PostgreSQL's index."""

# The paths that each file arrival trigger has seen below its location.
seen_files = Table(
    "seen_files",
    metadata,
    Column("trigger_id", BigInteger, ForeignKey("triggers.trigger_id", ondelete="CASCADE"), nullable=False),
    Column("path", LargeBinary, nullable=False),
    Column("version", Text, nullable=False),
    PrimaryKeyConstraint("trigger_id", "path").ddl_if(dialect="sqlite"),
    Index(
        "seen_files_by_path",
        "trigger_id",
        text(f"substr(path, 1, {PATH_HEAD_BYTES})"),
        text("sha256(path)"),
        unique=True,
    ).ddl_if(dialect="postgresql"),
    sqlite_with_rowid=False,
)

runs = Table(
    "runs",
    metadata,
    Column("run_id", _ID, primary_key=True, autoincrement=False),
    Column("job_id", BigInteger),
    Column("name", Text, nullable=False),
    Column("run_type", Text, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("creator", Text, nullable=False),
    Column("run_as", Text, nullable=False),
    Column("local", Boolean, nullable=False),
    Column("only", _JSON, nullable=False),
    Column("serverless_retry", Boolean, nullable=False),
    Column("origin", _JSON),
    Column("cause", _JSON),
    Column("parent_attempt_id", BigInteger),
    Column("calling_jobs", _JSON, nullable=False),
    Column("skip_unsupported", Boolean, nullable=False, server_default=false()),
    Column("failing", _JSON, nullable=False, server_default="[]"),
    Index("runs_by_job", "job_id", "run_id"),
)

# No foreign key: a token whose run was deleted still starts nothing.
idempotency_tokens = Table(
    "idempotency_tokens",
    metadata,
    Column("token", Text, primary_key=True),
    Column("run_id", BigInteger, nullable=False),
    Column("created_time", BigInteger, nullable=False),
)

rounds = Table(
    "rounds",
    metadata,
    Column("run_id", BigInteger, ForeignKey("runs.run_id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("round_id", BigInteger, nullable=False),
    Column("snapshot", Text, ForeignKey("snapshots.digest"), nullable=False),
    Column("overrides", _JSON, nullable=False),
    Column("parameters", _JSON, nullable=False),
    Column("admitted_time", BigInteger, nullable=False),
    *_status(),
    Index("rounds_by_snapshot", "snapshot"),
    Index("rounds_by_end_time", "end_time"),
    Index("rounds_by_id", "round_id"),
    Index(
        "one_active_round_per_run",
        "run_id",
        unique=True,
        sqlite_where=text("result IS NULL"),
        postgresql_where=text("result IS NULL"),
    ),
)

auto_repairs = Table(
    "auto_repairs",
    metadata,
    Column("run_id", BigInteger, ForeignKey("runs.run_id", ondelete="CASCADE"), primary_key=True),
    Column("round", Integer, primary_key=True),
    Column("due_time", BigInteger),
    Index("auto_repairs_by_due_time", "due_time"),
)

used_commits = Table(
    "used_commits",
    metadata,
    Column("run_id", BigInteger, ForeignKey("runs.run_id", ondelete="CASCADE"), primary_key=True),
    Column("round", Integer, primary_key=True),
    Column("hash", Text, nullable=False),
)

attempts = Table(
    "attempts",
    metadata,
    Column("attempt_id", _ID, primary_key=True, autoincrement=False),
    Column("run_id", BigInteger, ForeignKey("runs.run_id", ondelete="CASCADE"), nullable=False),
    Column("task_key", Text, nullable=False),
    Column("round", Integer, nullable=False),
    Column("number", Integer, nullable=False),
    Column("first_attempt_id", BigInteger, nullable=False),
    Column("retry", Integer, nullable=False),
    Column("loop_attempt_id", BigInteger),
    Column("iteration", Integer),
    Column("input", Text),
    Column("ready_time", BigInteger, nullable=False),
    Column("setup_ms", BigInteger, nullable=False),
    Column("branch", Text),
    Column("child_run_id", BigInteger),
    Column("used_spark", Boolean, nullable=False),
    *_status(),
    Column("resolved", _JSON),
    Column("task_values", _JSON),
    Column("sql_table", _JSON),
    Index("attempts_by_run", "run_id", "task_key"),
)

placements = Table(
    "placements",
    metadata,
    Column("attempt_id", _ID, ForeignKey("attempts.attempt_id", ondelete="CASCADE"), primary_key=True),
    Column("place", Text, nullable=False),
)

touches = Table(
    "touches",
    metadata,
    Column("touch_id", _ID, primary_key=True),
    Column("attempt_id", BigInteger, ForeignKey("attempts.attempt_id", ondelete="CASCADE"), nullable=False),
    *(Column(name, Text, nullable=False) for name in ("kind", "location", "name")),
    Column("version", BigInteger, nullable=False),
    Index("touches_by_attempt", "attempt_id"),
)

# Apart from `attempts`, because an output can be megabytes and no decision reads it.
outputs = Table(
    "outputs",
    metadata,
    Column("attempt_id", _ID, ForeignKey("attempts.attempt_id", ondelete="CASCADE"), primary_key=True),
    Column("output", _JSON, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("delivery_id", _ID, primary_key=True),
    Column("run_id", BigInteger, ForeignKey("runs.run_id", ondelete="CASCADE"), nullable=False),
    Column("round", Integer, nullable=False),
    Column("attempt_id", BigInteger),
    Column("event", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("event_time", BigInteger, nullable=False),
    Column("facts", _JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("due_time", BigInteger),
    Column("tries", Integer, nullable=False),
    Index("deliveries_by_run", "run_id", "attempt_id"),
    Index("deliveries_by_due_time", "due_time"),
    Index(
        "deliveries_in_line",
        "recipient",
        "event_time",
        sqlite_where=text("due_time IS NOT NULL"),
        postgresql_where=text("due_time IS NOT NULL"),
    ),
    sqlite_autoincrement=True,
)

destinations = Table(
    "destinations",
    metadata,
    Column("destination_id", Text, nullable=False),
    Column("display_name", Text, nullable=False),
    Column("destination_type", Text, nullable=False),
    Column("shown_config", _JSON, nullable=False),
    Column("sealed_config", LargeBinary),
    Column("number", _ID, primary_key=True),
    Index("destinations_by_id", "destination_id", unique=True),
    sqlite_autoincrement=True,
)

# Runs that nothing can find any more, and whose other rows are going a few at a time.
deleted_runs = Table(
    "deleted_runs",
    metadata,
    Column("run_id", _ID, ForeignKey("runs.run_id", ondelete="CASCADE"), primary_key=True),
)


def _past(key: str) -> list[Column[Any]]:
    return [
        Column(key, _ID, primary_key=True, autoincrement=False),
        *(Column(name, BigInteger, nullable=False) for name in ("job_id", "run_id", "start_time", "end_time")),
        *(Column(name, Text) for name in ("result", "code", "parameters")),
    ]


# What the system tables keep of deleted runs.
past_rounds = Table(
    "past_rounds",
    metadata,
    *_past("round_id"),
    *(Column(name, Text) for name in ("name", "run_type", "trigger")),
    *(Column(name, BigInteger) for name in ("admitted_time", "source_attempt_id", "root_attempt_id")),
    Index("past_rounds_by_end_time", "end_time"),
    Index("past_rounds_by_job", "job_id", "end_time"),
)

past_attempts = Table(
    "past_attempts",
    metadata,
    *_past("attempt_id"),
    Column("task_key", Text),
    *(Column(name, BigInteger) for name in ("loop_attempt_id", "setup_ms")),
    Index("past_attempts_by_end_time", "end_time"),
)

job_changes = Table(
    "job_changes",
    metadata,
    Column("change_id", _ID, primary_key=True),
    Column("job_id", BigInteger, nullable=False),
    # Empty for the job itself.
    Column("task_key", Text, nullable=False),
    Column("change_time", BigInteger, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("fields", _JSON, nullable=False),
    Column("replaced_snapshot", Text),
    Index("job_changes_by_task", "job_id", "task_key"),
    Index("job_changes_by_time", "change_time"),
)

# The state of streaming backlog rules. The owner is an attempt, or for a job's rule a round.
backlogs = Table(
    "backlogs",
    metadata,
    Column("run_id", BigInteger, ForeignKey("runs.run_id", ondelete="CASCADE"), primary_key=True),
    Column("owner_id", BigInteger, primary_key=True),
    Column("metric", Text, primary_key=True),
    Column("spans", _JSON, nullable=False),
    Column("alert_time", BigInteger, nullable=False),
)

# Commands from processes that do not host the engine.
inbox = Table(
    "inbox",
    metadata,
    Column("ticket", Text, primary_key=True),
    Column("posted_time", BigInteger, nullable=False),
    Column("command", _JSON, nullable=False),
    Column("reply", _JSON),
)

receipts = Table(
    "receipts",
    metadata,
    Column("number", _ID, primary_key=True),
    Column("ticket", Text, nullable=False),
    Column("answer", BigInteger),
    Index("receipts_by_ticket", "ticket", unique=True),
)

principals = Table(
    "principals",
    metadata,
    Column("principal_id", _ID, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("folded_name", Text, nullable=False),
    Column("display_name", Text, nullable=False),
    Column("active", Boolean, nullable=False),
    Index("principals_by_name", "folded_name", unique=True),
    sqlite_autoincrement=True,
)


def _principal(name: str, *, primary_key: bool = True) -> Column[int]:
    reference = ForeignKey("principals.principal_id", ondelete="CASCADE")
    return Column(name, BigInteger, reference, primary_key=primary_key, nullable=False)


memberships = Table("memberships", metadata, _principal("member_id"), _principal("group_id"))

tokens = Table(
    "tokens",
    metadata,
    Column("token_id", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    _principal("principal_id", primary_key=False),
    Column("kind", Text, nullable=False),
    Column("comment", Text, nullable=False),
    Column("created_time", BigInteger, nullable=False),
    Column("expiry_time", BigInteger, nullable=False),
    Index("tokens_by_digest", "digest", unique=True),
)

# A job's rows outlive it, since they also guard its runs.
permissions = Table(
    "permissions",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("object_id", BigInteger, primary_key=True),
    _principal("principal_id"),
    Column("level", Text, nullable=False),
    Index("permissions_by_principal", "principal_id", "kind"),
)

# Files and folders get a row when they first need an id. The disk says what exists.
workspace_objects = Table(
    "workspace_objects",
    metadata,
    Column("object_id", _ID, primary_key=True),
    # Below the workspace's folder, as on the disk.
    Column("path", Text, nullable=False),
    # Imported as a file, although it reads as a notebook.
    Column("raw", Boolean, nullable=False),
    *_long_text_index("workspace_objects_by_path", "path", unique=True),
    sqlite_autoincrement=True,
)

# Catalogs, schemas, tables and volumes.
securables = Table(
    "securables",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("full_name", Text, primary_key=True),
    Column("parent", Text, nullable=False),
    Column("info", _JSON, nullable=False),
    Index("securables_by_parent", "parent", "kind"),
)

secret_scopes = Table(
    "secret_scopes",
    metadata,
    Column("scope_id", _ID, primary_key=True),
    Column("name", Text, nullable=False),
    Column("folded_name", Text, nullable=False),
    Index("secret_scopes_by_name", "folded_name", unique=True),
    sqlite_autoincrement=True,
)

secrets = Table(
    "secrets",
    metadata,
    Column("scope_id", BigInteger, ForeignKey("secret_scopes.scope_id", ondelete="CASCADE"), primary_key=True),
    Column("folded_key", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("updated_time", BigInteger, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

saved_queries = Table(
    "saved_queries",
    metadata,
    Column("object_id", _ID, primary_key=True),
    Column("query_id", Text, nullable=False),
    Column("fields", _JSON, nullable=False),
    Index("saved_queries_by_id", "query_id", unique=True),
    sqlite_autoincrement=True,
)
