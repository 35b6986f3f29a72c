"""Score history with its reporting views, schedules, webhooks and posted predictions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)

# Dashboards depend on these. A later migration may add columns, and never changes one.
VIEWS = {
    "report_jobs": """
        SELECT j.id AS job_id, j.project, j.status, (j.request -> 'labels')::jsonb AS labels,
               s.id AS schedule_id, h.gate_passed, j.error ->> 'code' AS error_code,
               n.sha256 AS dataset_sha256, n.rows AS dataset_rows,
               j.created_at, j.started_at, j.finished_at
        FROM jobs j
        LEFT JOIN history h ON h.job = j.seq
        LEFT JOIN datasets d ON d.seq = j.dataset
        LEFT JOIN snapshots n ON n.key = d.snapshot
        LEFT JOIN schedule_runs r ON r.job = j.seq
        LEFT JOIN schedules s ON s.seq = r.schedule
    """,
    "report_scores": """
        SELECT j.id AS job_id, j.project, j.finished_at, h.labels::jsonb AS labels,
               s.model, s.metric, s.value, s.low, s.high, s.baseline, s.rank, h.gate_passed
        FROM scores s
        JOIN history h ON h.job = s.job
        JOIN jobs j ON j.seq = s.job
    """,
    "report_folds": """
        SELECT j.id AS job_id, j.project, r.name AS model, f.fold, m.metric,
               (f.scores ->> (m.place::integer - 1))::double precision AS value,
               f.n_train, f.n_test, f.fit_seconds
        FROM jobs j
        CROSS JOIN json_array_elements_text(j.request -> 'metrics')
            WITH ORDINALITY AS m (metric, place)
        JOIN results r ON r.job = j.seq
        JOIN folds f ON f.job = r.job AND f.model = r.model
    """,
}


def upgrade() -> None:
    op.add_column("results", sa.Column("posted", sa.Text()))
    _create_history()
    _create_deliveries()
    _create_schedules()
    if op.get_bind().dialect.name == "postgresql":
        for name, query in VIEWS.items():
            op.execute(f"CREATE VIEW {name} AS {query}")


def _job_key(table: str, on_delete: str = "CASCADE") -> sa.ForeignKeyConstraint:
    name = op.f(f"{table}_job_fk")
    return sa.ForeignKeyConstraint(["job"], ["jobs.seq"], name=name, ondelete=on_delete)


def _create_index(table: str, *columns: str, unique: bool = False) -> None:
    op.create_index(op.f(f"{table}_{'_'.join(columns)}_ix"), table, columns, unique=unique)


def _create_history() -> None:
    op.create_table(
        "history",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("finished", SERIAL, nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("series", sa.Text(), nullable=False),
        sa.Column("gate_passed", sa.Boolean()),
        _job_key("history"),
        sa.PrimaryKeyConstraint("job", name=op.f("history_pk")),
    )
    _create_index("history", "project", "finished", "job", unique=True)
    _create_index("history", "series")
    op.create_table(
        "scores",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer()),
        sa.Column("value", sa.Double()),
        sa.Column("low", sa.Double()),
        sa.Column("high", sa.Double()),
        sa.Column("baseline", sa.Double()),
        _job_key("scores"),
        sa.PrimaryKeyConstraint("job", "place", name=op.f("scores_pk")),
        sqlite_with_rowid=False,
    )


def _create_deliveries() -> None:
    op.create_table(
        "deliveries",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due", sa.Double()),
        sa.Column("last_attempt_at", MOMENT),
        sa.Column("last_status", sa.Integer()),
        sa.Column("last_error", sa.Text()),
        sa.CheckConstraint(
            "state IN ('pending', 'sending', 'delivered', 'failed')",
            name=op.f("deliveries_state_ck"),
        ),
        sa.CheckConstraint(
            "(state IN ('delivered', 'failed')) = (due IS NULL)", name=op.f("deliveries_due_ck")
        ),
        _job_key("deliveries"),
        sa.PrimaryKeyConstraint("job", name=op.f("deliveries_pk")),
    )
    _create_index("deliveries", "due")


def _create_schedules() -> None:
    op.create_table(
        "schedules",
        sa.Column("seq", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("pinned_label", sa.JSON()),
        sa.Column("next_run_at", MOMENT),
        sa.PrimaryKeyConstraint("seq", name=op.f("schedules_pk")),
        sa.UniqueConstraint("id", name=op.f("schedules_id_uq")),
        sqlite_autoincrement=True,
    )
    _create_index("schedules", "project", "seq")
    _create_index("schedules", "next_run_at")
    op.create_table(
        "schedule_runs",
        sa.Column("seq", SERIAL, nullable=False),
        sa.Column("schedule", SERIAL, nullable=False),
        sa.Column("tick", MOMENT),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("job", SERIAL),
        sa.Column("refusal", sa.JSON()),
        _job_key("schedule_runs", on_delete="SET NULL"),
        sa.ForeignKeyConstraint(
            ["schedule"],
            ["schedules.seq"],
            name=op.f("schedule_runs_schedule_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("seq", name=op.f("schedule_runs_pk")),
        sa.UniqueConstraint("schedule", "tick", name=op.f("schedule_runs_schedule_tick_uq")),
        sqlite_autoincrement=True,
    )
    _create_index("schedule_runs", "job")
    _create_index("schedule_runs", "schedule", "seq")
