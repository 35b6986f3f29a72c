"""What each model of some pending work costs, and when each unit should end; boosting rounds."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("folds", sa.Column("rounds", sa.Integer))
    op.add_column("units", sa.Column("own_seconds", sa.JSON))
    op.add_column("units", sa.Column("expected_end", sa.Double))
