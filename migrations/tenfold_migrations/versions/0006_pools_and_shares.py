"""Pools, what their workers have installed, and each project's share of them."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

UNFINISHED = sa.text("finished_at IS NULL")
jobs = sa.table("jobs", sa.column("seq"), sa.column("needs"), sa.column("versions", sa.JSON()))
units = sa.table("units", sa.column("state"), sa.column("due"))


def upgrade() -> None:
    for table, name, kind, default in (
        ("jobs", "pool", sa.Text(), "default"),
        ("jobs", "needs", sa.Text(), ""),
        ("jobs", "seconds_used", sa.Double(), "0"),
        ("workers", "pool", sa.Text(), "default"),
        ("workers", "installation", sa.Text(), ""),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("jobs", sa.Column("seconds_left", sa.Double()))
    op.add_column("workers", sa.Column("hears_broker", sa.Boolean()))
    op.create_index(
        op.f("jobs_pool_project_seq_ix"),
        "jobs",
        ["pool", "project", "seq"],
        postgresql_where=UNFINISHED,
        sqlite_where=UNFINISHED,
    )
    op.drop_index(op.f("units_job_ix"), "units")
    op.create_index(op.f("units_job_state_ix"), "units", ["job", "state"])
    op.create_table(
        "installations",
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("provides", sa.Text(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("last_seen", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("pool", "digest", name=op.f("installations_pk")),
    )
    op.create_table(
        "shares",
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("seconds_used", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("pool", "project", name=op.f("shares_pk")),
    )
    _carry_over_open_work()


def _carry_over_open_work() -> None:
    connection = op.get_bind()
    op.execute("DELETE FROM workers")
    op.execute("INSERT INTO shares SELECT DISTINCT pool, project, 0 FROM jobs")
    for job in connection.execute(sa.select(jobs).where(UNFINISHED)).all():
        needs = "\n".join(sorted(f"{name}=={version}" for name, version in job.versions.items()))
        connection.execute(jobs.update().where(jobs.c.seq == job.seq).values(needs=needs))
    # The wait for posted predictions gets a limit, which counts from the upgrade.
    connection.execute(units.update().where(units.c.state == "held").values(due=time.time()))
