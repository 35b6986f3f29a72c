"""A job is a list of runs. Cross-validation, which was all that a job had, becomes one of them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)
RUN = "cross_validation"

jobs = sa.table(
    "jobs",
    *map(sa.column, ("seq", "done", "total", "finished_at")),
    sa.column("request", JSON),
    sa.column("versions", JSON),
)
outputs = sa.table("outputs", *map(sa.column, ("job", "model", "folds")))
folds = sa.table("folds", sa.column("job"), sa.column("model"))
run_models = sa.table("run_models", *map(sa.column, ("job", "model", "error")))
results = sa.table("results", *map(sa.column, ("job", "model", "name")))


def upgrade() -> None:
    _create_run_models()
    op.add_column("outputs", sa.Column("run", sa.Text(), nullable=False, server_default=RUN))

    connection = op.get_bind()
    columns: Any = map(
        sa.column, ("id", "job", "kind", "state", "seconds_per_fold", "attempt", "strikes")
    )
    old = sa.select(sa.table("units", *columns, sa.column("lane", JSON))).order_by("id")
    units = [_converted(unit) for unit in connection.execute(old).all()]
    unfinished = sa.select(jobs).where(jobs.c.finished_at.is_(None), jobs.c.total > 0)
    for job in connection.execute(unfinished).all():
        if _numbers_could_change(job.request):
            units = _restarted(connection, job, units)
    op.drop_table("units")  # SQLite cannot change a check, and the table holds only open work.
    op.bulk_insert(_create_units(), units)


def _job_key(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"{table}_job_fk")
    return sa.ForeignKeyConstraint(["job"], ["jobs.seq"], name=name, ondelete="CASCADE")


def _create_run_models() -> None:
    op.create_table(
        "run_models",
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("model", sa.Integer(), nullable=False),
        sa.Column("reuse_key", sa.Text(), nullable=False),
        sa.Column("error", sa.JSON()),
        _job_key("run_models"),
        sa.PrimaryKeyConstraint("job", "run", "model", name=op.f("run_models_pk")),
    )
    op.execute(f"INSERT INTO run_models SELECT job, '{RUN}', model, reuse_key, error FROM results")
    op.create_index(op.f("run_models_reuse_key_ix"), "run_models", ["reuse_key"])
    op.drop_index(op.f("results_reuse_key_ix"), "results")
    op.drop_column("results", "reuse_key")
    op.drop_column("results", "error")


def _create_units() -> sa.Table:
    table = op.create_table(
        "units",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("job", SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("work", JSON),
        sa.Column("cut_from", SERIAL),
        sa.Column("seconds_per_fold", sa.Double()),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("retry_cost", sa.Integer(), nullable=False),
        sa.Column("due", sa.Double()),
        sa.CheckConstraint("kind IN ('prepare', 'run', 'advance')", name=op.f("units_kind_ck")),
        sa.CheckConstraint(
            "state IN ('held', 'waiting', 'queued', 'running')", name=op.f("units_state_ck")
        ),
        _job_key("units"),
        sa.PrimaryKeyConstraint("id", name=op.f("units_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("units_job_ix"), "units", ["job"])
    op.create_index(op.f("units_state_ix"), "units", ["state"])
    return table


def _converted(unit: Any) -> dict[str, Any]:
    """No worker of the old release can commit now, so what was running is queued again."""
    return {
        "job": unit.job,
        "kind": "advance" if unit.kind == "finish" else unit.kind,
        "state": "queued" if unit.state == "running" else unit.state,
        "work": unit.lane and unit.lane | {"run": {"name": RUN}},
        "seconds_per_fold": unit.seconds_per_fold,
        "attempt": unit.attempt,
        "retry_cost": unit.strikes,
        "due": 0,
    }


def _numbers_could_change(request: dict[str, Any]) -> bool:
    """0.2.0 changes `auto` preprocessing, and the class at which parameters are aimed."""
    fitted = [model for model in request["models"] if not model.get("external")]
    uses_auto = any(model["preprocess"] == "auto" for model in fitted)
    return uses_auto or (bool(fitted) and "positive_label" in request["dataset"])


def _restarted(
    connection: sa.Connection, job: Any, units: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Fit the job's models again, so that no score mixes the defaults of two releases."""
    external = {model["name"] for model in job.request["models"] if model.get("external")}
    named = connection.execute(sa.select(results).where(results.c.job == job.seq)).all()
    models = sorted(each.model for each in named if each.name not in external)
    for table in (outputs, folds):
        connection.execute(table.delete().where(table.c.job == job.seq, table.c.model.in_(models)))
    refitted = run_models.update().where(
        run_models.c.job == job.seq, run_models.c.model.in_(models)
    )
    connection.execute(refitted.values(error=sa.null()))
    kept = sa.select(sa.func.coalesce(sa.func.sum(outputs.c.folds), 0)).filter_by(job=job.seq)
    changes = {"done": kept.scalar_subquery(), "versions": job.versions | {"tenfold": "0.2.0"}}
    connection.execute(jobs.update().where(jobs.c.seq == job.seq).values(changes))

    # Reusing predictions from no files declines every fold, which then goes to an engine.
    count = job.total // len(named)
    work = {"engine": "reuse", "models": models, "spans": [[0, count]], "folds_per_unit": count}
    work |= {"sources": [[model, model, []] for model in models], "run": {"name": RUN}}
    again = {"job": job.seq, "kind": "run", "state": "queued", "work": work}
    again |= {"seconds_per_fold": None, "attempt": 0, "retry_cost": 0, "due": 0}

    def stays(unit: dict[str, Any]) -> bool:
        return unit["job"] != job.seq or (unit["work"] or {}).get("engine") == "external"

    return [*filter(stays, units), again]
