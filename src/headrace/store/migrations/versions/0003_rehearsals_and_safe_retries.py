"""Failures that are rehearsed, and repairs that start by themselves."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runs", sa.Column("failing", sa.JSON, nullable=False, server_default="[]"))
    op.create_table(
        "auto_repairs",
        sa.Column("run_id", sa.BigInteger, sa.ForeignKey("runs.run_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("round", sa.Integer, primary_key=True),
        sa.Column("due_time", sa.BigInteger),
    )
    op.create_index("auto_repairs_by_due_time", "auto_repairs", ["due_time"])
