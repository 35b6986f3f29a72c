"""Jobs and datasets."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("seq", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("read_only", sa.Boolean(), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("seq", name=op.f("api_keys_pk")),
        sa.UniqueConstraint("digest", name=op.f("api_keys_digest_uq")),
        sa.UniqueConstraint("id", name=op.f("api_keys_id_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("api_keys_project_seq_ix"), "api_keys", ["project", "seq"])
    op.create_table(
        "counters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", "label", name=op.f("counters_pk")),
    )
    op.create_table(
        "folds",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("fold", sa.Integer(), nullable=False),
        sa.Column("n_train", sa.Integer(), nullable=False),
        sa.Column("n_test", sa.Integer(), nullable=False),
        sa.Column("fit_seconds", sa.Double(), nullable=False),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("train_scores", sa.JSON()),
        sa.Column("chosen_params", sa.JSON()),
        sa.PrimaryKeyConstraint("job", "model", "fold", name=op.f("folds_pk")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "snapshots",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("rows", SERIAL, nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("snapshots_pk")),
    )
    op.create_index(op.f("snapshots_sha256_ix"), "snapshots", ["sha256"])
    op.create_table(
        "trash",
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("due", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("folder", name=op.f("trash_pk")),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("alive_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("workers_pk")),
    )
    op.create_table(
        "datasets",
        sa.Column("seq", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.CheckConstraint(
            "state IN ('uploaded', 'read', 'deleted')", name=op.f("datasets_state_ck")
        ),
        sa.ForeignKeyConstraint(["snapshot"], ["snapshots.key"], name=op.f("datasets_snapshot_fk")),
        sa.PrimaryKeyConstraint("seq", name=op.f("datasets_pk")),
        sa.UniqueConstraint("id", name=op.f("datasets_id_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("datasets_project_seq_ix"), "datasets", ["project", "seq"])
    op.create_index(op.f("datasets_snapshot_ix"), "datasets", ["snapshot"])
    op.create_table(
        "jobs",
        sa.Column("seq", SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("idempotency_key", sa.Text()),
        sa.Column("request_hash", sa.Text(), nullable=False),
        sa.Column("dataset", SERIAL),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("eta_seconds", sa.Double()),
        sa.Column("waiting_for", sa.Text()),
        sa.Column("deadline", sa.Double()),
        sa.Column("outcome", sa.Text()),
        sa.Column("error", sa.JSON()),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.CheckConstraint(
            "(status IN ('queued', 'running')) = (finished_at IS NULL)",
            name=op.f("jobs_finished_ck"),
        ),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
            name=op.f("jobs_status_ck"),
        ),
        sa.CheckConstraint("done <= total", name=op.f("jobs_progress_ck")),
        sa.ForeignKeyConstraint(["dataset"], ["datasets.seq"], name=op.f("jobs_dataset_fk")),
        sa.PrimaryKeyConstraint("seq", name=op.f("jobs_pk")),
        sa.UniqueConstraint("id", name=op.f("jobs_id_uq")),
        sa.UniqueConstraint(
            "project", "idempotency_key", name=op.f("jobs_project_idempotency_key_uq")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("jobs_dataset_ix"), "jobs", ["dataset"])
    op.create_index(op.f("jobs_deadline_ix"), "jobs", ["deadline"])
    op.create_index(op.f("jobs_finished_at_ix"), "jobs", ["finished_at"])
    op.create_index(op.f("jobs_project_seq_ix"), "jobs", ["project", "seq"])
    op.create_index(op.f("jobs_project_status_seq_ix"), "jobs", ["project", "status", "seq"])
    op.create_table(
        "labels",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job"], ["jobs.seq"], name=op.f("labels_job_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job", "key", name=op.f("labels_pk")),
    )
    op.create_index(op.f("labels_key_value_job_ix"), "labels", ["key", "value", "job"])
    op.create_table(
        "outputs",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("engine", sa.Text(), nullable=False),
        sa.Column("folds", sa.Integer(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job"], ["jobs.seq"], name=op.f("outputs_job_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job", "model", "file", name=op.f("outputs_pk")),
    )
    op.create_table(
        "results",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("reuse_key", sa.Text(), nullable=False),
        sa.Column("error", sa.JSON()),
        sa.ForeignKeyConstraint(
            ["job"], ["jobs.seq"], name=op.f("results_job_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job", "model", name=op.f("results_pk")),
    )
    op.create_index(op.f("results_reuse_key_ix"), "results", ["reuse_key"])
    op.create_table(
        "units",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("lane", sa.JSON()),
        sa.Column("cut_from", SERIAL),
        sa.Column("seconds_per_fold", sa.Double()),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("strikes", sa.Integer(), nullable=False),
        sa.Column("due", sa.Double()),
        sa.CheckConstraint("kind IN ('prepare', 'run', 'finish')", name=op.f("units_kind_ck")),
        sa.CheckConstraint(
            "state IN ('held', 'waiting', 'queued', 'running')", name=op.f("units_state_ck")
        ),
        sa.ForeignKeyConstraint(
            ["job"], ["jobs.seq"], name=op.f("units_job_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("units_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("units_job_ix"), "units", ["job"])
    op.create_index(op.f("units_state_ix"), "units", ["state"])
