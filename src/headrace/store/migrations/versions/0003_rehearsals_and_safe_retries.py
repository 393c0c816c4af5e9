"""Failures that are rehearsed, repairs that start by themselves, and what a rollback needs."""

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
    op.create_table(
        "touches",
        sa.Column("touch_id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column(
            "attempt_id", sa.BigInteger, sa.ForeignKey("attempts.attempt_id", ondelete="CASCADE"), nullable=False
        ),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "location", "name")),
        sa.Column("version", sa.BigInteger, nullable=False),
    )
    op.create_index("touches_by_attempt", "touches", ["attempt_id"])
