"""The commits that runs use, runs that skip hosted tasks, grants that are checked, and more than one machine."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# Everyone could do all of this while grants were not checked, and their jobs must go on working.
_OPEN = {
    "catalog": ["USE_CATALOG", "USE_SCHEMA", "SELECT", "MODIFY", "READ_VOLUME", "WRITE_VOLUME"],
    "external_location": ["READ_FILES", "WRITE_FILES"],
}


def upgrade() -> None:
    op.add_column("runs", sa.Column("skip_unsupported", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "used_commits",
        sa.Column("run_id", sa.BigInteger, sa.ForeignKey("runs.run_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("round", sa.Integer, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False),
    )
    _make_room_for_machines()
    if op.get_bind().dialect.name == "postgresql":
        _let_keys_be_long()
    _keep_access_open()


def _make_room_for_machines() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.add_column("workspace", sa.Column("place", sa.Text))
    op.add_column("workspace", sa.Column("shared", sa.Text))
    op.create_table(
        "lease",
        sa.Column("lease_id", row_id, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("epoch", "expiry_time", "holder")),
    )
    op.create_table(
        "placements",
        sa.Column("attempt_id", row_id, sa.ForeignKey("attempts.attempt_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("place", sa.Text, nullable=False),
    )


def _let_keys_be_long() -> None:
    for index, table, column in (
        ("jobs_by_bundle", "jobs", "bundle_path"),
        ("jobs_by_name", "jobs", "folded_name"),
        ("workspace_objects_by_path", "workspace_objects", "path"),
    ):
        op.drop_index(index)
        op.create_index(index, table, [column], postgresql_using="hash")
    op.drop_constraint("seen_files_pkey", "seen_files")
    op.execute("CREATE UNIQUE INDEX seen_files_by_path ON seen_files (trigger_id, substr(path, 1, 2000), sha256(path))")


def _keep_access_open() -> None:
    securables = sa.table("securables", sa.column("kind"), sa.column("full_name"), sa.column("info", sa.JSON))
    connection = op.get_bind()
    for kind, name, info in connection.execute(sa.select(securables).where(securables.c.kind.in_(_OPEN))).all():
        grants = info.get("grants", {})
        grants["users"] = sorted({*grants.get("users", ()), *_OPEN[kind]})
        its_row = (securables.c.kind == kind) & (securables.c.full_name == name)
        connection.execute(securables.update().where(its_row).values(info=info | {"grants": grants}))
