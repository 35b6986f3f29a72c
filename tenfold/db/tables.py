"""The schema. `seq` orders and joins rows; `id` is what callers see."""

from typing import Any

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from tenfold.db.columns import Json, Moment, Request, Serial

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        "ck": "%(table_name)s_%(constraint_name)s_ck",
    }
)


def _required(name: str, kind: Any, *constraints: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *constraints, nullable=False, **options)


def _of_job(**options: Any) -> Column[Any]:
    return _required("job", Serial, ForeignKey("jobs.seq", ondelete="CASCADE"), **options)


def _resource(name: str, *items: Any) -> Table:
    """Something that a project owns, lists newest first, and names by id."""
    return Table(
        name,
        metadata,
        Column("seq", Serial, primary_key=True),
        _required("id", Text, unique=True),
        _required("project", Text),
        _required("created_at", Moment),
        *items,
        Index(None, "project", "seq"),
        sqlite_autoincrement=True,
    )


snapshots = Table(
    "snapshots",
    metadata,
    Column("key", Text, primary_key=True),
    _required("sha256", Text, index=True),
    _required("rows", Serial),
    _required("columns", Json),
    # The read options, given or inferred. Null where the release that read it kept none.
    Column("read", Json),
)

datasets = _resource(
    "datasets",
    _required("snapshot", Text, ForeignKey("snapshots.key"), index=True),
    _required("name", Text),
    # An upload stays until it is deleted; the others stay while a job uses them.
    _required("state", Text),
    # For what a job read from a source: a hash of the address and the read options.
    Column("source", Text),
    CheckConstraint("state IN ('uploaded', 'read', 'deleted')", name="state"),
)

_UNFINISHED = text("finished_at IS NULL")
jobs = _resource(
    "jobs",
    _required("status", Text),
    _required("request", Request),
    Column("idempotency_key", Text),
    _required("request_hash", Text),
    Column("dataset", Serial, ForeignKey("datasets.seq"), index=True),
    _required("versions", Json, default={}),
    _required("done", Integer, default=0),
    _required("total", Integer, default=0),
    Column("eta_seconds", Double),
    Column("waiting_for", Text),
    _required("pool", Text, server_default="default"),
    # What a worker must have to take its units: see `queue.needs`.
    _required("needs", Text, server_default=""),
    # The time that its units have taken, on all slots together.
    _required("seconds_used", Double, server_default="0"),
    # Its `timeout_seconds` is a deadline while it runs, and seconds left while it queues.
    Column("deadline", Double, index=True),
    Column("seconds_left", Double),
    # JSON, kept as text so that a poll sends it on without parsing it.
    Column("outcome", Text),
    Column("error", Json),
    Column("started_at", Moment),
    Column("finished_at", Moment, index=True),
    UniqueConstraint("project", "idempotency_key"),
    Index(None, "project", "status", "seq"),
    Index(None, "pool", "project", "seq", postgresql_where=_UNFINISHED, sqlite_where=_UNFINISHED),
    CheckConstraint(
        "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="status"
    ),
    CheckConstraint("(status IN ('queued', 'running')) = (finished_at IS NULL)", name="finished"),
    CheckConstraint("done <= total", name="progress"),
)

labels = Table(
    "labels",
    metadata,
    _of_job(primary_key=True),
    Column("key", Text, primary_key=True),
    _required("value", Text),
    Index(None, "key", "value", "job"),
)

# Only work that is still to do: a job is unfinished exactly while it has a unit.
units = Table(
    "units",
    metadata,
    Column("id", Serial, primary_key=True),
    _of_job(),
    _required("kind", Text),
    _required("state", Text, index=True),
    Column("work", Json),
    Column("cut_from", Serial),
    Column("seconds_per_fold", Double),
    Column("own_seconds", Json),
    Column("expected_end", Double),
    _required("attempt", Integer, default=0),
    _required("retry_cost", Integer, default=0),
    # Held: since when. Queued: from when it may be taken. Running: when its lease ends.
    Column("due", Double),
    # Set where a held unit expects heartbeats. Its `due` is then that of the next one.
    Column("missed_heartbeats", Integer),
    Index(None, "job", "state"),
    CheckConstraint("kind IN ('prepare', 'run', 'advance')", name="kind"),
    CheckConstraint("state IN ('held', 'waiting', 'queued', 'running')", name="state"),
    sqlite_autoincrement=True,
)

results = Table(
    "results",
    metadata,
    _of_job(primary_key=True),
    Column("model", Integer, primary_key=True),
    _required("name", Text),
    # For an external model: a hash of the predictions posted, which tells a retry from a change.
    Column("posted", Text),
    Column("posted_final_test", Text),
)

# Each model of each run that a job's analyses have started.
run_models = Table(
    "run_models",
    metadata,
    _of_job(primary_key=True),
    Column("run", Text, primary_key=True),
    Column("model", Integer, primary_key=True),
    _required("reuse_key", Text, index=True),
    Column("error", Json),
)

outputs = Table(
    "outputs",
    metadata,
    _of_job(primary_key=True),
    _required("run", Text, server_default="cross_validation"),
    Column("model", Integer, primary_key=True),
    Column("file", Text, primary_key=True),
    _required("engine", Text),
    _required("folds", Integer),
    _required("warnings", Json),
)

# No foreign key: its check would double the cost of writing a million rows.
folds = Table(
    "folds",
    metadata,
    Column("job", Serial, primary_key=True),
    Column("model", Integer, primary_key=True),
    Column("fold", Integer, primary_key=True),
    _required("n_train", Integer),
    _required("n_test", Integer),
    _required("fit_seconds", Double),
    # Arrays in the order of the request's metrics.
    _required("scores", Json),
    Column("train_scores", Json),
    Column("chosen_params", Json),
    Column("rounds", Integer),
    sqlite_with_rowid=False,
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    _required("slots", Integer),
    _required("alive_until", Double),
    _required("pool", Text, server_default="default"),
    _required("installation", Text, server_default=""),
    Column("hears_broker", Boolean),
)

# What workers have reported. It outlasts them, so a pool with no worker up still takes its jobs.
installations = Table(
    "installations",
    metadata,
    Column("pool", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    _required("provides", Text),
    _required("report", Json),
    _required("last_seen", Double),
)

# Each project's use of each pool, by which projects take turns.
shares = Table(
    "shares",
    metadata,
    Column("pool", Text, primary_key=True),
    Column("project", Text, primary_key=True),
    _required("seconds_used", Double),
)

# Store folders still to remove, so that a crash after a delete leaks no files.
trash = Table(
    "trash",
    metadata,
    Column("folder", Text, primary_key=True),
    _required("due", Double),
)

# Running totals behind /metrics, which any API replica must be able to report.
counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    _required("value", Double),
)

api_keys = _resource(
    "api_keys",
    _required("name", Text),
    _required("digest", Text, unique=True),
    _required("read_only", Boolean),
    Column("revoked_at", Moment),
)

# Each ended job, in a row narrow enough that years of them are quick to scan.
history = Table(
    "history",
    metadata,
    _of_job(primary_key=True),
    _required("job_id", Text),
    _required("project", Text),
    # Unix microseconds: a whole number, so that it can be part of a cursor.
    _required("finished", Serial),
    # JSON with sorted keys, and its hash, which jobs with the same labels share.
    _required("labels", Text),
    _required("series", Text, index=True),
    Column("gate_passed", Boolean),
    Column("status", Text),
    Column("error_code", Text),
    # Stays when the schedule is deleted.
    Column("schedule_id", Text),
    # The findings' codes, as JSON, and whether a leak is among them.
    Column("findings", Text),
    Column("leaked", Boolean),
    # What the scores measure, so that a gate compares like with like.
    Column("target", Text),
    Column("split", Text),
    Column("positive_label", Text),
    Index(None, "project", "finished", "job", unique=True),
)

scores = Table(
    "scores",
    metadata,
    _of_job(primary_key=True),
    # Counts down through the job's results, so that a newest-first list has them in order.
    Column("place", Integer, primary_key=True),
    _required("model", Text),
    _required("metric", Text),
    Column("rank", Integer),
    Column("value", Double),
    Column("low", Double),
    Column("high", Double),
    Column("baseline", Double),
    *(
        Column(basis + end, Double)
        for basis in ("final_test", "selected")
        for end in ("", "_low", "_high")
    ),
    sqlite_with_rowid=False,
)

deliveries = Table(
    "deliveries",
    metadata,
    _of_job(primary_key=True),
    _required("message_id", Text),
    _required("url", Text),
    _required("receiver", Text),
    _required("body", Text),
    _required("state", Text),
    _required("attempts", Integer, default=0),
    # Pending: when to try. Sending: when to take the sender for dead.
    Column("due", Double, index=True),
    Column("last_attempt_at", Moment),
    Column("last_status", Integer),
    Column("last_error", Text),
    CheckConstraint("state IN ('pending', 'sending', 'delivered', 'failed')", name="state"),
    CheckConstraint("(state IN ('delivered', 'failed')) = (due IS NULL)", name="due"),
)

schedules = _resource(
    "schedules",
    Column("name", Text),
    _required("cron", Text),
    _required("timezone", Text),
    _required("request", Request),
    # In a list of one: SQLite would give a bare JSON number back as something else.
    Column("pinned_label", Json),
    Column("pinned_split", Json),
    # Null while paused.
    Column("next_run_at", Moment, index=True),
)

schedule_runs = Table(
    "schedule_runs",
    metadata,
    Column("seq", Serial, primary_key=True),
    _required("schedule", Serial, ForeignKey("schedules.seq", ondelete="CASCADE")),
    Column("tick", Moment),
    _required("created_at", Moment),
    Column("job", Serial, ForeignKey("jobs.seq", ondelete="SET NULL"), index=True),
    Column("refusal", Json),
    UniqueConstraint("schedule", "tick"),
    Index(None, "schedule", "seq"),
    sqlite_autoincrement=True,
)
