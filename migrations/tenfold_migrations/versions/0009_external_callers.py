"""An external model's final test, and its caller's heartbeats."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("units", sa.Column("missed_heartbeats", sa.Integer))
    op.add_column("results", sa.Column("posted_final_test", sa.Text))
